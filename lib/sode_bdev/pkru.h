/* SPDX-License-Identifier: BSD-3-Clause */

/* PKRU, the register that holds a thread's rights to each protection key. Only x86-64 has it. */

#ifndef SODE_BDEV_PKRU_H
#define SODE_BDEV_PKRU_H

#include <stdbool.h>
#include <stdint.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

/* A key has two bits. The lower forbids any access, and the upper forbids writing. */
#define SODE_PKRU_BITS(key) (3U << 2 * (key))
#define SODE_PKRU_ACCESS_BITS 0x55555555U

/* Whether the register may be used. It is slow to ask. */
static inline bool
sode_pkru_exists(void)
{
#ifdef __x86_64__
	unsigned int eax, ebx, ecx, edx;

	return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ecx & bit_OSPKE);
#else
	return false;
#endif
}

/* The C library's pkey_set() would write the register once for each key. */
static inline uint32_t
sode_pkru_read(void)
{
	uint32_t pkru = 0;

#ifdef __x86_64__
	__asm__ volatile("rdpkru" : "=a"(pkru) : "c"(0) : "rdx");
#endif
	return pkru;
}

static inline void
sode_pkru_write(uint32_t pkru)
{
#ifdef __x86_64__
	__asm__ volatile("wrpkru" : : "a"(pkru), "c"(0), "d"(0) : "memory");
#endif
}

/* Waits for a write to take effect, which reading the clock does not. */
static inline void
sode_pkru_settle(void)
{
#ifdef __x86_64__
	__asm__ volatile("lfence" : : : "memory");
#endif
}

#endif
