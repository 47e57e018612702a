/* SPDX-License-Identifier: BSD-3-Clause */

/* Takes bytecode through checking, confinement, proof and uBPF's JIT, and runs the result. */

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ubpf.h>

#include "program/code.h"
#include "program/helper.h"
#include "program/proved.h"
#include "sode/bpf.h"
#include "util/error.h"
#include "util/monotonic.h"

/* Room for the longest translation, a signed division, and for uBPF's entry code and tables. */
#define NATIVE_BYTES_PER_INSN 160
#define NATIVE_BYTES_FIXED 4096

/*
 * Code is hot once its heavy runs have spent this much. A lighter run has too little to gain, and
 * is not counted. A chain gains far less than a loop that vectorises, and minds a busy CPU more, so
 * it must have run for some 30 times as long as optimising it takes.
 */
#define HEAVY_FUEL 4096
#define HOT_BULK_FUEL (1LL << 26)
#define HOT_CHAIN_FUEL_PER_INSN (1LL << 24)

/* A place where the code stops for a helper. */
struct sode_call_site {
	uint32_t number;
	uint32_t insn;
	/* NULL if this process lacks it. */
	const struct sode_helper *helper;
};

/* ubpf_load() fills a global table the first time, with no lock of its own. */
static pthread_mutex_t g_load_lock = PTHREAD_MUTEX_INITIALIZER;

static int
translate(struct sode_code *code, const struct sode_confined *confined)
{
	uint64_t start = sode_monotonic_ns();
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
	code->report.jit_ns = sode_monotonic_ns() - start;
	return rc;
}

static int
bind_helpers(struct sode_code *code, const struct sode_confined *confined)
{
	code->sites = calloc(confined->call_count + 1, sizeof(*code->sites));
	if (code->sites == NULL) {
		return sode_fail_nomem();
	}
	code->site_count = confined->call_count;
	code->registers_at = confined->registers_at;
	for (uint32_t i = 0; i < code->site_count; i++) {
		uint32_t number = confined->calls[i].number;

		code->sites[i] = (struct sode_call_site){number, confined->calls[i].origin,
							 sode_helper_find(number)};
		code->prints |= number == SODE_HELPER_PRINTF;
		if (sode_helper_is_service(number)) {
			code->layout.entry_count = code->site_count + 1;
		}
	}
	return 0;
}

static int
keep_confined(struct sode_code *code, const struct sode_confined *confined)
{
	size_t size = confined->count * sizeof(confined->insns[0]);

	code->confined = malloc(size);
	if (code->confined == NULL) {
		return sode_fail_nomem();
	}
	memcpy(code->confined, confined->insns, size);
	code->report.confined_count = confined->count;
	code->optimisation.until_hot =
		confined->is_bulk ? HOT_BULK_FUEL : HOT_CHAIN_FUEL_PER_INSN * confined->count;
	sched_getaffinity(0, sizeof(code->optimisation.cpus), &code->optimisation.cpus);
	return 0;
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
	code->divides_often = confined->divides_often;
	code->report.insn_count = bytecode->header.insn_count;
	rc = bind_helpers(code, confined) ?: keep_confined(code, confined);
	if (rc != 0 || (rc = translate(code, confined)) != 0) {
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
	uint64_t start = sode_monotonic_ns();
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
		rc = sode_prove_once(&work->confined, insn);
	}
	if (rc == 0) {
		rc = create(&work->checked, &work->confined, code);
	}
	if (rc == 0) {
		(*code)->report.prove_ns = sode_monotonic_ns() - start - (*code)->report.jit_ns;
	}
	free(work);
	return rc;
}

void
sode_code_destroy(struct sode_code *code)
{
	if (code->optimisation.machine_code != NULL) {
		munmap(code->optimisation.machine_code, code->optimisation.size);
	}
	if (code->vm != NULL) {
		ubpf_destroy(code->vm);
	}
	free(code->confined);
	free(code->sites);
	free(code);
}

const struct sode_code_layout *
sode_code_layout(const struct sode_code *code)
{
	return &code->layout;
}

int
sode_code_check_helpers(const struct sode_code *code, const char *side, uint32_t *insn)
{
	for (const struct sode_call_site *site = code->sites; site < code->sites + code->site_count;
	     site++) {
		if (site->helper == NULL && !sode_helper_is_service(site->number)) {
			*insn = site->insn;
			return sode_fail(-ENOSYS, "calls helper %u, which %s lacks", site->number,
					 side);
		}
	}
	return 0;
}

bool
sode_code_calls_helpers(const struct sode_code *code)
{
	return code->site_count > 0;
}

bool
sode_code_prints(const struct sode_code *code)
{
	return code->prints;
}

bool
sode_code_divides_often(const struct sode_code *code)
{
	return code->divides_often;
}

void
sode_code_restrict(struct sode_code *code, enum sode_compiler best)
{
	code->best = best;
	if (best == SODE_COMPILER_NONE) {
		/* The code has checks of its own, and uBPF's do not know the arena. */
		ubpf_toggle_bounds_check(code->vm, false);
		code->native = NULL;
	}
}

static __attribute__((noinline)) uint64_t
interpret(const struct sode_code *code, struct sode_frame *frame)
{
	uint64_t r0;

	/* Nothing that can make it fail is turned on, or in proved code. */
	if (ubpf_exec_ex(code->vm, NULL, 0, &r0, (uint8_t *)frame, sizeof(*frame)) != 0) {
		abort();
	}
	return r0;
}

/* UBSan would look for a type signature in the bytes before the generated code. */
#ifdef __clang__
__attribute__((no_sanitize("function")))
#endif
static inline void
enter(const struct sode_code *code, struct sode_frame *frame, struct sode_watch *watch,
      struct sode_outcome *outcome)
{
	sode_native_fn native = code->native;
	uint64_t r0;

	if (watch != NULL) {
		watch->enter(watch);
	}
	r0 = native != NULL ? native(NULL, 0, (uint8_t *)frame, sizeof(*frame))
			    : interpret(code, frame);
	if (watch != NULL) {
		watch->leave(watch);
	}
	outcome->exit = SODE_STOP_EXIT(frame->stop);
	outcome->insn = SODE_STOP_INSN(frame->stop);
	outcome->width = SODE_STOP_WIDTH(frame->stop);
	outcome->value = outcome->width != 0 ? r0 + SODE_ARENA_ORIGIN : r0;
}

static void *
reach_arena(const struct sode_call *call, uint64_t pointer, uint64_t length)
{
	uint64_t offset = pointer - SODE_ARENA_ORIGIN;

	return offset <= call->arena_size && length <= call->arena_size - offset
		       ? call->arena + offset
		       : NULL;
}

/* Makes the call that the code has stopped for, and goes on from there unless it fails. */
static void
call_helper(const struct sode_code *code, struct sode_frame *frame, struct sode_console *console,
	    struct sode_watch *watch, struct sode_service *service, struct sode_outcome *outcome)
{
	/* The proof does not cover the index. */
	uint64_t index = outcome->value < code->site_count ? outcome->value : 0;
	const struct sode_helper *helper = code->sites[index].helper;
	uint32_t number = code->sites[index].number;
	uint64_t fuel = frame->fuel > 0 ? (uint64_t)frame->fuel : 0;
	struct sode_call call = {
		.reach = reach_arena,
		.arena = frame->base,
		.arena_size = (uint32_t)frame->limit[0] + 1,
		.fuel = service != NULL ? fuel / SODE_HELPER_WEIGHT : fuel,
		.console = console,
	};
	uint64_t *registers = (uint64_t *)(call.arena + code->registers_at), args[5];

	if (helper == NULL && (service == NULL || !sode_helper_is_service(number))) {
		outcome->exit = SODE_EXIT_NO_HELPER;
		outcome->value = number;
		return;
	}
	/* The proof is of one entry. It is this charge that ends a loop through a call. */
	if (sode_call_charge(&call, 1)) {
		/* A copy, which the helper's own writes cannot change once it has checked them. */
		memcpy(args, &registers[BPF_REG_1], sizeof(args));
		registers[BPF_REG_0] = helper != NULL
					       ? helper->fn(&call, args, helper->arg)
					       : service->serve(service, &call, number, args);
	}
	if (service != NULL) {
		call.fuel = call.fuel * SODE_HELPER_WEIGHT + fuel % SODE_HELPER_WEIGHT;
		service->entry = (uint32_t)index + 1;
	}
	frame->fuel = (int64_t)call.fuel;
	if (call.exit != SODE_EXIT_RETURN) {
		outcome->exit = call.exit;
		outcome->value = call.bad_pointer;
		outcome->width = call.bad_length;
		return;
	}
	frame->stop = 0;
	frame->spill[0] = index + 1;
	enter(code, frame, watch, outcome);
}

/* The optimisation is the one part of the code that a run changes. */
static void
warm(const struct sode_code *shared, uint32_t fuel)
{
	struct sode_code *code = (struct sode_code *)shared;

	if (code->optimisation.state == SODE_OPTIMISATION_UNASKED &&
	    (code->optimisation.until_hot -= fuel) <= 0) {
		sode_code_optimise(code);
	}
}

static inline __attribute__((always_inline)) void
run(const struct sode_code *code, void *arena, uint32_t size, uint32_t fuel,
    struct sode_console *console, struct sode_watch *watch, struct sode_service *service,
    struct sode_outcome *outcome)
{
	struct sode_frame frame = {
		.base = arena,
		.limit = {size - 1, size - 2, size - 4, size - 8},
		.fuel = fuel,
		.spill = {service != NULL ? service->entry : 0},
	};

	assert(size >= code->layout.prefix_size && size <= SODE_MAX_ARENA);
	enter(code, &frame, watch, outcome);
	while (__builtin_expect((int)outcome->exit == SODE_STOP_FOR_HELPER, 0)) {
		call_helper(code, &frame, console, watch, service, outcome);
	}
	outcome->fuel_used = fuel - frame.fuel;
	if (outcome->exit == SODE_EXIT_NO_FUEL) {
		outcome->value = 0;
		outcome->fuel_used = fuel;
	} else if (__builtin_expect(outcome->fuel_used >= HEAVY_FUEL, 0)) {
		warm(code, outcome->fuel_used);
	}
}

void
sode_code_run_printing(const struct sode_code *code, void *arena, uint32_t size, uint32_t fuel,
		       struct sode_console *console, struct sode_outcome *outcome)
{
	run(code, arena, size, fuel, console, NULL, NULL, outcome);
}

void
sode_code_run_watched(const struct sode_code *code, void *arena, uint32_t size, uint32_t fuel,
		      struct sode_watch *watch, struct sode_outcome *outcome)
{
	run(code, arena, size, fuel, NULL, watch, NULL, outcome);
}

void
sode_code_run_served(const struct sode_code *code, void *arena, uint32_t size, uint32_t fuel,
		     struct sode_console *console, struct sode_service *service,
		     struct sode_outcome *outcome)
{
	assert(service->entry <= code->site_count);
	run(code, arena, size, fuel, console, NULL, service, outcome);
}
