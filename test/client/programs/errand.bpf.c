/* SPDX-License-Identifier: BSD-3-Clause */

/* Each call of a helper adds to the proof's time, so the errands share them. */

#include "errand.h"

#include "sode/bpf_pull.h"

static __attribute__((noinline)) void
fetch(const struct errand *errand, unsigned long length, void *to)
{
	bpf_read(errand->zone, errand->lba, errand->offset, length, to);
}

int
main(void)
{
	unsigned long memory_size, params_len;
	const struct errand *errand;
	char *memory;

	bpf_get_mem_info(&memory, &memory_size);
	bpf_get_params(&errand, &params_len);
	for (; params_len >= sizeof(*errand); params_len -= sizeof(*errand), errand++) {
		unsigned long kind = errand->kind, length = errand->length;
		struct errand_answers local;
		void *bytes = &local;

		if (kind == ERRAND_READ || kind == ERRAND_RETURN) {
			bytes = memory + errand->at;
		} else if (kind == ERRAND_PEEK) {
			length = ERRAND_PEEK_SIZE;
		} else if (kind == ERRAND_ASK) {
			local = (struct errand_answers){bpf_get_lba_size(),
							bpf_get_zone_size(),
							bpf_get_zone_capacity(),
							bpf_get_zone_count(),
							bpf_get_written(errand->zone),
							memory_size};
			length = sizeof(local);
		} else if (kind == ERRAND_SPIN) {
			*(unsigned long *)bytes = errand_spin(length);
			length = sizeof(unsigned long);
		} else if (kind == ERRAND_PRINT) {
			SODE_CALL(SODE_HELPER_PRINTF, "%lu\n", &errand->length, 1);
			continue;
		} else {
			return (int)length;
		}
		if (kind == ERRAND_READ || kind == ERRAND_PEEK) {
			fetch(errand, length, bytes);
		}
		if (kind != ERRAND_READ) {
			bpf_return_data(bytes, length);
		}
	}
	return 0;
}
