# SPDX-License-Identifier: BSD-3-Clause
# Each suite's build.mk adds its cmocka programs to TEST_BINS and what they load to TEST_DEPS.

include $(wildcard test/unit/*/build.mk test/client/build.mk test/client/*/build.mk \
	test/rocksdb/build.mk test/vm/build.mk)

.PHONY: test-programs
test-programs: all $(TEST_BINS) $(TEST_DEPS)

# For example: make test PYTEST_ARGS='-k volume'
test: test-programs
	$(Q)[ $(CONFIG_INSTALL) = n ] || mk/packages.sh test
	$(Q)SODE_BUILD=$(abspath $(BUILD)) SPDK_DIR=$(SPDK_DIR) CLANG=$(CLANG) \
		SODE_TEST_BINS='$(abspath $(TEST_BINS))' PATH=/usr/bin:$$PATH \
		python3 -m pytest $(PYTEST_ARGS)
