/* SPDX-License-Identifier: BSD-3-Clause */

#include "errand.h"

#include "sode/bpf_pull.h"

static __attribute__((noinline)) void
peek(const struct errand *errand)
{
	char bytes[ERRAND_PEEK_SIZE];

	bpf_read(errand->zone, errand->lba, errand->offset, sizeof(bytes), bytes);
	bpf_return_data(bytes, sizeof(bytes));
}

static void
ask(unsigned long zone, unsigned long memory_size)
{
	struct errand_answers answers = {bpf_get_lba_size(),	  bpf_get_zone_size(),
					 bpf_get_zone_capacity(), bpf_get_zone_count(),
					 bpf_get_written(zone),	  memory_size};

	bpf_return_data(&answers, sizeof(answers));
}

int
main(void)
{
	unsigned long memory_size, params_len, value;
	const struct errand *errand;
	char *memory;

	bpf_get_mem_info(&memory, &memory_size);
	bpf_get_params(&errand, &params_len);
	for (; params_len >= sizeof(*errand); params_len -= sizeof(*errand), errand++) {
		switch (errand->kind) {
		case ERRAND_READ:
			bpf_read(errand->zone, errand->lba, errand->offset, errand->length,
				 memory + errand->at);
			break;
		case ERRAND_PEEK:
			peek(errand);
			break;
		case ERRAND_RETURN:
			bpf_return_data(memory + errand->at, errand->length);
			break;
		case ERRAND_ASK:
			ask(errand->zone, memory_size);
			break;
		case ERRAND_SPIN:
			value = errand_spin(errand->length);
			bpf_return_data(&value, sizeof(value));
			break;
		case ERRAND_PRINT:
			sode_printf("%lu\n", errand->length);
			break;
		default:
			return (int)errand->length;
		}
	}
	return 0;
}
