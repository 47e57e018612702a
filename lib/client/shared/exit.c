/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One of SPDK's destructors has DPDK unmap its heap. A program may exit while it is connected, and
 * its keeper or its own threads would then crash. So the linker sends that call here.
 */

int keep_heap(void) __asm__("__wrap_rte_eal_cleanup");

int
keep_heap(void)
{
	return 0;
}
