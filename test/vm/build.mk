# SPDX-License-Identifier: BSD-3-Clause
# `make test-vm` runs cmocka programs in a guest whose emulated CPU has protection keys.

# For example: make test-vm VM_TESTS='client/test_chain client/test_parallel'
VM_TESTS ?= client/test_keys

.PHONY: test-vm
test-vm: test-programs
	$(Q)[ $(CONFIG_INSTALL) = n ] || mk/packages.sh vm
	$(Q)SODE_CACHE=$(SODE_CACHE) test/vm/run.sh $(BUILD) $(VM_TESTS)
