/* SPDX-License-Identifier: BSD-3-Clause */

/* Takes bytecode through checking, confinement, proof and uBPF's JIT, and runs the result. */

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <ubpf.h>

#include "program/confine.h"
#include "util/error.h"

/* Room for the longest translation, a signed division, and for uBPF's entry code and tables. */
#define NATIVE_BYTES_PER_INSN 160
#define NATIVE_BYTES_FIXED 4096

/* Immutable once compiled, so any thread may run it. */
struct sode_code {
	ubpf_jit_ex_fn native;
	struct ubpf_vm *vm;
	struct sode_code_layout layout;
	char image[];
};

/* ubpf_load() fills a global table the first time, with no lock of its own. */
static pthread_mutex_t g_load_lock = PTHREAD_MUTEX_INITIALIZER;

static int
translate(struct sode_code *code, const struct sode_confined *confined)
{
	char *message = NULL;
	int rc;

	code->vm = ubpf_create();
	if (code->vm == NULL) {
		return sode_fail_nomem();
	}
	ubpf_set_jit_code_size(code->vm,
			       NATIVE_BYTES_FIXED + confined->count * NATIVE_BYTES_PER_INSN);
	pthread_mutex_lock(&g_load_lock);
	rc = ubpf_load(code->vm, confined->insns, confined->count * sizeof(confined->insns[0]),
		       &message);
	pthread_mutex_unlock(&g_load_lock);
	if (rc == 0) {
		code->native = ubpf_compile_ex(code->vm, &message, ExtendedJitMode);
	}
	if (code->native == NULL) {
		rc = sode_fail(-ENOEXEC, "uBPF cannot compile the program: %s",
			       message != NULL ? message : "out of memory");
	}
	free(message);
	return rc;
}

static int
create(const struct sode_bytecode *bytecode, const struct sode_confined *confined,
       struct sode_code **out)
{
	uint32_t image_size = bytecode->header.image_size;
	struct sode_code *code = calloc(1, sizeof(*code) + image_size);
	int rc;

	if (code == NULL) {
		return sode_fail_nomem();
	}
	code->layout.image = memcpy(code->image, bytecode->image, image_size);
	code->layout.image_size = image_size;
	code->layout.prefix_size = confined->prefix_size;
	rc = translate(code, confined);
	if (rc != 0) {
		sode_code_free(code);
		return rc;
	}
	*out = code;
	return 0;
}

int
sode_code_compile(const void *bytecode, size_t len, struct sode_code **code, uint32_t *insn)
{
	struct {
		struct sode_bytecode checked;
		struct sode_confined confined;
	} *work = calloc(1, sizeof(*work));
	int rc;

	*insn = SODE_NO_INSN;
	if (work == NULL) {
		return sode_fail_nomem();
	}
	rc = sode_bytecode_check(bytecode, len, &work->checked, insn);
	if (rc == 0) {
		rc = sode_confine(&work->checked, &work->confined, insn);
	}
	if (rc == 0) {
		rc = sode_prove(&work->confined, insn);
	}
	if (rc == 0) {
		rc = create(&work->checked, &work->confined, code);
	}
	free(work);
	return rc;
}

void
sode_code_free(struct sode_code *code)
{
	if (code != NULL && code->vm != NULL) {
		ubpf_destroy(code->vm);
	}
	free(code);
}

const struct sode_code_layout *
sode_code_layout(const struct sode_code *code)
{
	return &code->layout;
}

/* UBSan would look for a type signature in the bytes before the generated code. */
#ifdef __clang__
__attribute__((no_sanitize("function")))
#endif
void
sode_code_run(const struct sode_code *code, void *arena, uint32_t size, uint32_t fuel,
	      struct sode_outcome *outcome)
{
	struct sode_frame frame = {
		.base = arena,
		.limit = {size - 1, size - 2, size - 4, size - 8},
		.fuel = fuel,
	};
	uint64_t r0;

	assert(size >= code->layout.prefix_size && size <= SODE_MAX_ARENA);
	r0 = code->native(NULL, 0, (uint8_t *)&frame, sizeof(frame));

	outcome->exit = SODE_STOP_EXIT(frame.stop);
	outcome->insn = SODE_STOP_INSN(frame.stop);
	outcome->width = SODE_STOP_WIDTH(frame.stop);
	outcome->value = outcome->width != 0 ? r0 + SODE_ARENA_ORIGIN : r0;
	outcome->fuel_used = fuel - frame.fuel;
	if (outcome->exit == SODE_EXIT_NO_FUEL) {
		outcome->value = 0;
		outcome->fuel_used = fuel;
	}
}
