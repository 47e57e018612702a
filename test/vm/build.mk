# SPDX-License-Identifier: BSD-3-Clause
# `make test-vm` runs tests in a guest that has protection keys and the kernel's NVMe/TCP driver.

# For example: make test-vm VM_TESTS='client/test_chain client/test_parallel'
VM_TESTS ?= client/test_keys disks

.PHONY: test-vm
test-vm: test-programs
	$(Q)[ $(CONFIG_INSTALL) = n ] || mk/packages.sh vm
	$(Q)SODE_CACHE=$(SODE_CACHE) test/vm/run.sh $(BUILD) $(VM_TESTS)
