/* SPDX-License-Identifier: BSD-3-Clause */

#include "interpret.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <ubpf.h>

uint8_t *g_reference;

int
interpreter_map(void **state)
{
	void *origin = (void *)(uintptr_t)SODE_ARENA_ORIGIN; /* NOLINT(performance-no-int-to-ptr) */

	g_reference = mmap(origin, REFERENCE_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	return g_reference == MAP_FAILED;
}

static int
whole_frame(const struct ubpf_vm *vm, uint16_t pc, void *cookie)
{
	return 512;
}

static int
stay_quiet(FILE *stream, const char *format, ...)
{
	return 0;
}

enum interpretation
interpret(const struct sode_bytecode_header *header, uint32_t size, uint32_t limit,
	  uint64_t *result)
{
	enum interpretation end = INTERPRETER_REFUSED;
	struct ubpf_vm *vm = ubpf_create();
	char *message = NULL;

	ubpf_set_error_print(vm, stay_quiet);
	ubpf_set_instruction_limit(vm, limit, NULL);
	ubpf_register_stack_usage_calculator(vm, whole_frame, NULL);
	if (ubpf_load(vm, header + 1, header->insn_count * sizeof(struct bpf_insn), &message) ==
	    0) {
		end = ubpf_exec(vm, g_reference, size, result) == 0 ? INTERPRETER_RETURNED
								    : INTERPRETER_STOPPED;
	}
	free(message);
	ubpf_destroy(vm);
	return end;
}
