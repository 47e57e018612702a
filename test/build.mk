# SPDX-License-Identifier: BSD-3-Clause
# Each suite's build.mk adds its cmocka programs to TEST_BINS and what they load to TEST_DEPS.

include $(wildcard test/unit/*/build.mk test/client/build.mk test/client/*/build.mk \
	test/rocksdb/build.mk test/wiredtiger/build.mk test/stress/*/build.mk \
	test/vm/build.mk)

.PHONY: test-programs
test-programs: all $(TEST_BINS) $(TEST_DEPS)

PYTEST = SODE_BUILD=$(abspath $(BUILD)) SPDK_DIR=$(SPDK_DIR) CLANG=$(CLANG) \
	SODE_TEST_BINS='$(abspath $(TEST_BINS))' PATH=/usr/bin:$$PATH python3 -m pytest

# For example: make test PYTEST_ARGS='-k volume'
test: test-programs
	$(Q)[ $(CONFIG_INSTALL) = n ] || mk/packages.sh test
	$(Q)$(PYTEST) $(PYTEST_ARGS)

.PHONY: stress
stress: test-programs
	$(Q)[ $(CONFIG_INSTALL) = n ] || mk/packages.sh test
	$(Q)SODE_STRESS=long $(PYTEST) test/stress $(PYTEST_ARGS)

# The plug-ins again, in BUILD/current, for the stores' current releases. They use this libsode.
CURRENT := $(abspath $(BUILD))/current
.PHONY: test-current-stores
test-current-stores: all
	$(Q)[ $(CONFIG_INSTALL) = n ] || mk/packages.sh test stores
	$(Q)mkdir -p $(CURRENT)/lib && cp -p $(BUILD)/config.mk $(CURRENT)
	$(Q)ln -sf $(abspath $(LIBSODE_SO) $(LIBSODE_SO).0) $(CURRENT)/lib
	$(Q)rocksdb=$$(mk/stores.sh rocksdb) && wiredtiger=$$(mk/stores.sh wiredtiger) && \
		MAKEFLAGS= $(MAKE) BUILD=$(CURRENT) --old-file=$(CURRENT)/lib/libsode.so \
			ROCKSDB_DIR=$$rocksdb WIREDTIGER_DIR=$$wiredtiger store-drivers && \
		SODE_BUILD=$(abspath $(BUILD)) SODE_STORES=$(CURRENT) \
		PATH=$$wiredtiger/bin:/usr/bin:$$PATH \
		python3 -m pytest test/rocksdb test/wiredtiger -m 'not rocksdb_tools' $(PYTEST_ARGS)

.PHONY: store-drivers
store-drivers: $(ROCKSDB_DRIVER) $(ROCKSDB_PRELOAD) $(WIREDTIGER_DRIVER)
