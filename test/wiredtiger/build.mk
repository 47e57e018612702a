# SPDX-License-Identifier: BSD-3-Clause
# Not among TEST_BINS, since test_wiredtiger.py gives it a target and a scenario.

WIREDTIGER_DRIVER := $(BUILD)/test/wiredtiger/driver
TEST_DEPS += $(WIREDTIGER_DRIVER)

$(WIREDTIGER_DRIVER): $(call objects,test/wiredtiger) $(WIREDTIGER_SO)
	$(call link_shared,$(CC),-rdynamic -lsode_wiredtiger $(WIREDTIGER_LIBS) -llz4)
