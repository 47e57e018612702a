# SPDX-License-Identifier: BSD-3-Clause
# Each suite's build.mk adds its cmocka programs to TEST_BINS and what they load to TEST_DEPS.

include $(wildcard test/unit/*/build.mk test/client/build.mk test/client/*/build.mk \
	test/rocksdb/build.mk test/wiredtiger/build.mk test/stress/*/build.mk \
	test/fuzz/build.mk test/vm/build.mk test/versions/build.mk test/baselines/build.mk)

.PHONY: test-programs
test-programs: all $(TEST_BINS) $(TEST_DEPS)

# $(call pytest,VARIABLES). It is Debian's pytest, with mk/test-requirements.txt beside it.
pytest = venv=$$($(call venv,test)) && $(1) SODE_BUILD=$(abspath $(BUILD)) SPDK_DIR=$(SPDK_DIR) \
	CLANG=$(CLANG) SODE_TEST_BINS='$(abspath $(TEST_BINS))' PYTHONPATH=$(CURDIR)/python \
	PATH=/usr/bin:$$venv/bin:$$PATH $$venv/bin/python -m pytest

# One test runs on each CPU, as test/scheduling.py explains. TEST_JOBS=0 runs them one by one.
TEST_JOBS ?= $(shell nproc | awk '{ print ($$1 > 8 ? 8 : $$1) }')
SIDE_BY_SIDE = --numprocesses=$(TEST_JOBS) --dist=loadgroup

# For example: make test PYTEST_ARGS='-k volume'
test: test-programs
	$(Q)[ $(CONFIG_INSTALL) = n ] || mk/packages.sh test
	$(Q)$(call pytest) $(SIDE_BY_SIDE) $(PYTEST_ARGS)

# The same on what is built already, one test at a time.
.PHONY: test-only
test-only:
	$(Q)$(call pytest) $(PYTEST_ARGS)

# For the builds below, which are only tested. Optimising RocksDB's headers is most of their time.
QUICK_CXX := CXXFLAGS='-O0 -g1'

# The same tests on a build of their own, in BUILD/sanitized, with ASan and UBSan. Python loads
# libsode, and so ASan, long after it has started. By then Arrow's own allocator would have taken
# addresses that ASan needs.
SANITIZED := $(BUILD)/sanitized
.PHONY: test-sanitized
test-sanitized:
	$(Q)mkdir -p $(SANITIZED)
	$(Q)sed -E 's/^(CONFIG_(A|UB)SAN) .*/\1 := y/' $(BUILD)/config.mk > $(SANITIZED)/config.mk
	$(Q)touch --reference=$(BUILD)/config.mk $(SANITIZED)/config.mk
	$(Q)ASAN_OPTIONS=$$ASAN_OPTIONS:verify_asan_link_order=0 ARROW_DEFAULT_MEMORY_POOL=system \
		MAKEFLAGS= $(MAKE) BUILD=$(SANITIZED) $(QUICK_CXX) test

.PHONY: stress
stress: test-programs
	$(Q)[ $(CONFIG_INSTALL) = n ] || mk/packages.sh test
	$(Q)$(call pytest,SODE_STRESS=long) test/stress test/bench test/spark test/install \
		test/test_programs.py $(PYTEST_ARGS)

# The plug-ins again, in BUILD/current, for the stores' current releases. They use this libsode.
CURRENT := $(abspath $(BUILD))/current
.PHONY: test-current-stores
test-current-stores: all
	$(Q)[ $(CONFIG_INSTALL) = n ] || mk/packages.sh test stores
	$(Q)mkdir -p $(CURRENT)/lib && cp -p $(BUILD)/config.mk $(CURRENT)
	$(Q)ln -sf $(abspath $(LIBSODE_SO) $(LIBSODE_SO).0) $(CURRENT)/lib
	$(Q)rocksdb=$$(mk/stores.sh rocksdb) && wiredtiger=$$(mk/stores.sh wiredtiger) && \
		MAKEFLAGS= $(MAKE) BUILD=$(CURRENT) --old-file=$(CURRENT)/lib/libsode.so \
			ROCKSDB_DIR=$$rocksdb WIREDTIGER_DIR=$$wiredtiger $(QUICK_CXX) store-drivers && \
		SODE_BUILD=$(abspath $(BUILD)) SODE_STORES=$(CURRENT) \
		PATH=$$wiredtiger/bin:/usr/bin:$$PATH \
		python3 -m pytest test/rocksdb test/wiredtiger -m 'not rocksdb_tools' \
			$(SIDE_BY_SIDE) $(PYTEST_ARGS)

.PHONY: store-drivers
store-drivers: $(ROCKSDB_DRIVER) $(ROCKSDB_PRELOAD) $(WIREDTIGER_DRIVER)
