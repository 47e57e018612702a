# SPDX-License-Identifier: BSD-3-Clause

TEST_BINS += $(BUILD)/test/unit/store/store_test

$(BUILD)/test/unit/store/store_test: $(call objects,test/unit/store) \
		$(addprefix $(BUILD)/obj/lib/,store/governor.o wiredtiger/changes.o)
	$(call link,-Xlinker --wrap=clock_gettime -lcmocka)
