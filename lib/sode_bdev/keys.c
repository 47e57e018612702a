/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/keys.h"

#include <stddef.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "sode_bdev/pkru.h"

/* For the heap, for the spare arenas, and two to tell any slots apart. */
#define MIN_KEYS 4

struct sode_keys g_sode_keys = {
	.absence = "the application has not called sode_keys_reserve()",
};

static const char *
find_obstacle(void)
{
#ifdef __x86_64__
	unsigned int eax, ebx, ecx, edx;

	if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !(ecx & bit_PKU)) {
		return "the CPU has no protection keys";
	}
	if (!(ecx & bit_OSPKE)) {
		return "the kernel has not enabled protection keys";
	}
	if (!__libc_single_threaded) {
		return "a thread was started before sode_keys_reserve()";
	}
	return NULL;
#else
	return "protection keys are used only on x86-64";
#endif
}

/* Returns how many there are, or 0 if that would be too few. */
static uint32_t
allocate(int keys[SODE_MAX_KEYS], uint32_t most)
{
	uint32_t count = 0;

	while (count < most && count < SODE_MAX_KEYS && (keys[count] = pkey_alloc(0, 0)) > 0) {
		count++;
	}
	if (count >= MIN_KEYS) {
		return count;
	}
	while (count > 0) {
		pkey_set(keys[--count], PKEY_DISABLE_ACCESS);
		pkey_free(keys[count]);
	}
	return 0;
}

void
sode_keys_reserve(uint32_t most)
{
	struct sode_keys *keys = &g_sode_keys;
	uint32_t count;

	if (keys->absence == NULL || (keys->absence = find_obstacle()) != NULL) {
		return;
	}
	count = allocate(keys->slots, most);
	if (count == 0) {
		keys->absence = "fewer than 4 protection keys could be allocated";
		return;
	}
	for (uint32_t i = 0; i < count; i++) {
		keys->bits |= SODE_PKRU_BITS(keys->slots[i]);
	}
	keys->heap = keys->slots[--count];
	keys->spare_arenas = keys->slots[--count];
	keys->slot_count = count;
	sode_keys_handle_faults();
}
