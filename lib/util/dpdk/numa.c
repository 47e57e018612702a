/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The linker sends DPDK's search for a CPU's NUMA node here. DPDK searches every possible node for
 * every possible CPU, which takes 4,000 system calls at each start, and answers 0 if it finds none.
 */

#include <stdio.h>
#include <unistd.h>

/* Weak, for a program that links all of libsode.a and wraps nothing. */
__attribute__((weak)) unsigned search_nodes(unsigned cpu) __asm__("__real_eal_cpu_socket_id");
unsigned node_of(unsigned cpu) __asm__("__wrap_eal_cpu_socket_id");

unsigned
node_of(unsigned cpu)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u", cpu);
	return access(path, F_OK) == 0 ? search_nodes(cpu) : 0;
}
