/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Optimised code leaves the same outcome, fuel and arena as uBPF's JIT, and as its interpreter.
 * Each arena ends at a page that is not mapped, so a check that was wrongly removed crashes.
 */

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "generate.h"
#include "generate_loops.h"
#include "program/code.h"
#include "program/helper.h"
#include "program/tool.h"
#include "sode/bpf.h"

#define RANDOM_PROGRAMS 2
#define LOOP_PROGRAMS 2
#define COMPILERS (SODE_COMPILER_NONE + 1)
/* In fuel. The interpreter sits longer runs out, for time. */
#define MOST_INTERPRETED 1000

/* One program, by each compiler. */
struct rivals {
	struct sode_code *codes[COMPILERS];
	uint32_t size;
	uint8_t *arenas[COMPILERS];
	/* What the arenas hold before each run. */
	uint8_t *start;
	/* How many runs have ended in each way. */
	uint32_t exits[SODE_EXIT_PAUSE + 1];
};

static struct sode_code *
optimised(struct sode_code *code)
{
	if (sode_code_await_optimised(code) != 0) {
		fail_msg("%s", sode_last_error());
	}
	assert_true(sode_code_is_optimised(code));
	return code;
}

/* `size` is a multiple of the page's. */
static void
rivals_start(struct rivals *rivals, const struct listing *listing, uint32_t size)
{
	rivals->size = size;
	for (enum sode_compiler by = 0; by < COMPILERS; by++) {
		rivals->codes[by] = listing_compile(listing);
		rivals->arenas[by] = arena_create(rivals->codes[by], size);
		sode_code_restrict(rivals->codes[by], by);
	}
	rivals->start = arena_create(optimised(rivals->codes[SODE_COMPILER_LLVM]), size);
}

static void
rivals_stop(struct rivals *rivals)
{
	for (enum sode_compiler by = 0; by < COMPILERS; by++) {
		sode_code_free(rivals->codes[by]);
		arena_destroy(rivals->arenas[by], rivals->size);
	}
	arena_destroy(rivals->start, rivals->size);
}

static void
assert_same_outcome(const struct sode_outcome *outcome, const struct sode_outcome *expected)
{
	assert_int_equal(outcome->exit, expected->exit);
	assert_int_equal(outcome->insn, expected->insn);
	assert_int_equal(outcome->value, expected->value);
	assert_int_equal(outcome->width, expected->width);
	assert_int_equal(outcome->fuel_used, expected->fuel_used);
}

/* Runs each on the first `size` bytes of `start`, and returns the outcome that they agree on. */
static struct sode_outcome
race(struct rivals *rivals, uint32_t size, uint32_t fuel)
{
	/* Only an arena whose size is a multiple of 64 can end just at the unmapped page. */
	uint32_t at = (rivals->size - size) / 64 * 64;
	struct sode_outcome outcomes[COMPILERS];

	for (enum sode_compiler by = 0; by < COMPILERS; by++) {
		if (by == SODE_COMPILER_NONE && outcomes[0].fuel_used > MOST_INTERPRETED) {
			continue;
		}
		memset(rivals->arenas[by], 0xa5, rivals->size);
		memcpy(rivals->arenas[by] + at, rivals->start, size);
		sode_code_run(rivals->codes[by], rivals->arenas[by] + at, size, fuel,
			      &outcomes[by]);
		assert_same_outcome(&outcomes[by], &outcomes[0]);
		assert_true(memcmp(rivals->arenas[by], rivals->arenas[0], rivals->size) == 0);
	}
	rivals->exits[outcomes[0].exit]++;
	return outcomes[0];
}

/* The same, and then with just enough fuel, with one too little, and with some part of it. */
static struct sode_outcome
race_on_less_fuel(struct rivals *rivals, uint32_t size, uint32_t fuel, uint64_t *seed)
{
	struct sode_outcome outcome = race(rivals, size, fuel);

	if (outcome.exit == SODE_EXIT_RETURN) {
		assert_int_equal(race(rivals, size, outcome.fuel_used).exit, SODE_EXIT_RETURN);
		assert_int_equal(race(rivals, size, outcome.fuel_used - 1).exit, SODE_EXIT_NO_FUEL);
	}
	race(rivals, size, random_next(seed) % (outcome.fuel_used + 1));
	return outcome;
}

static void
fill(struct rivals *rivals, uint64_t *seed)
{
	for (uint64_t *word = (uint64_t *)rivals->start;
	     word < (uint64_t *)(rivals->start + rivals->size); word++) {
		*word = random_next(seed);
	}
}

/* SODE_RANDOM_PROGRAMS asks for a longer search, and SODE_FIRST_PROGRAM for another. */
static uint64_t
setting(const char *name, uint64_t otherwise)
{
	const char *text = getenv(name);

	return text != NULL ? strtoull(text, NULL, 10) : otherwise;
}

/* One program in 20 is. It would take seconds to optimise, and may pass the optimiser's limits. */
static bool
is_huge(const struct listing *listing)
{
	struct sode_code *code = listing_compile(listing);
	uint32_t count = sode_code_report(code).confined_count;

	sode_code_free(code);
	return count > 4000;
}

static void
random_programs_agree(void **state)
{
	uint64_t first = setting("SODE_FIRST_PROGRAM", 0);
	uint64_t count = setting("SODE_RANDOM_PROGRAMS", RANDOM_PROGRAMS);
	struct rivals rivals = {0};

	for (uint64_t program = first; program < first + count; program++) {
		uint64_t seed = program;

		if (is_huge(generate_program(program))) {
			continue;
		}
		rivals_start(&rivals, generate_program(program), 2 * GENERATED_HEAP);
		for (int run = 0; run < 40; run++) {
			fill(&rivals, &seed);
			race_on_less_fuel(&rivals, GENERATED_ARENA - run % 2 * (seed >> 57),
					  PLENTY_OF_FUEL, &seed);
		}
		rivals_stop(&rivals);
	}
	assert_true(rivals.exits[SODE_EXIT_RETURN] > 0);
	assert_true(rivals.exits[SODE_EXIT_BAD_READ] + rivals.exits[SODE_EXIT_BAD_WRITE] > 0);
}

static void
random_loops_agree_at_the_edges_of_their_guards(void **state)
{
	uint64_t first = setting("SODE_FIRST_PROGRAM", 0), unchecked = 0;
	uint64_t count = setting("SODE_RANDOM_PROGRAMS", LOOP_PROGRAMS);
	struct rivals rivals = {0};

	for (uint64_t program = first; program < first + count; program++) {
		struct loop_plan plans[GENERATED_LOOPS];
		uint64_t seed = program;

		rivals_start(&rivals, generate_loops(program, plans), LOOPS_ARENA);
		unchecked += sode_code_report(rivals.codes[SODE_COMPILER_LLVM]).unchecked_loops;
		fill(&rivals, &seed);
		for (int run = 0; run < 150 * GENERATED_LOOPS; run++) {
			uint32_t size = generate_loop_input(plans, run % GENERATED_LOOPS, &seed,
							    rivals.start);

			race_on_less_fuel(&rivals, size, 20000, &seed);
		}
		rivals_stop(&rivals);
	}
	assert_true(unchecked > count * GENERATED_LOOPS / 2);
	for (enum sode_exit exit = SODE_EXIT_RETURN; exit <= SODE_EXIT_NO_FUEL; exit++) {
		assert_true(rivals.exits[exit] > 100 * count);
	}
}

static const int64_t g_edges[] = {
	0,
	1,
	-1,
	2,
	-2,
	7,
	31,
	32,
	33,
	63,
	64,
	INT32_MAX,
	INT32_MIN,
	1LL << 31,
	UINT32_MAX,
	1LL << 32,
	(1LL << 32) + 5,
	INT64_MAX,
	INT64_MIN,
	0x123456789abcdef0,
};

/* Stores what the instruction makes of the context's first two words. */
static void
append_case(struct listing *listing, struct bpf_insn insn, int16_t *at)
{
	APPEND(listing, COPY(2, 6), COPY(3, 7), insn, STORE(BPF_DW, 1, *at, 2));
	*at += 8;
}

static void
division_shifts_and_32_bit_arithmetic_agree(void **state)
{
	static const int32_t constants[] = {0, -1, 33, INT32_MIN};
	struct listing *listing = LISTING(LOAD(BPF_DW, 6, 1, 0), LOAD(BPF_DW, 7, 1, 8));
	struct rivals rivals = {0};
	int16_t at = 16;

	/* Stores to variables need no checks, which would take seconds to prove. */
	listing->header.data_size = 2048;
	APPEND(listing, MOV(1, SODE_DATA_ORIGIN));
	for (int wide = 0; wide < 2; wide++) {
		for (uint8_t op = BPF_ADD; op < BPF_END; op += 0x10) {
			uint8_t code = (wide ? BPF_ALU64 : BPF_ALU) | op;

			for (int16_t sign = 0;
			     op != BPF_NEG && sign <= (op == BPF_DIV || op == BPF_MOD); sign++) {
				append_case(listing, sode_insn(code | BPF_X, 2, 3, sign, 0), &at);
				for (size_t i = 0; i < COUNT(constants); i++) {
					append_case(listing,
						    sode_insn(code, 2, 0, sign, constants[i]), &at);
				}
			}
		}
	}
	for (int shift = 24; shift < 64; shift += 8) {
		for (int i = 0; i < 2; i++) {
			APPEND(listing, COPY(2, 6), sode_insn(BPF_ALU64 | BPF_LSH, 2, 0, 0, shift),
			       sode_insn(BPF_ALU64 | (i == 0 ? BPF_RSH : BPF_ARSH), 2, 0, 0, shift),
			       STORE(BPF_DW, 1, at + 8 * i, 2),
			       STORE(BPF_W, 1, at + 16 + 4 * i, 2));
		}
		at += 24;
	}
	rivals_start(&rivals, APPEND(listing, EXIT), 4096);
	for (size_t i = 0; i < COUNT(g_edges) * COUNT(g_edges); i++) {
		memcpy(rivals.start, &g_edges[i / COUNT(g_edges)], 8);
		memcpy(rivals.start + 8, &g_edges[i % COUNT(g_edges)], 8);
		assert_int_equal(race(&rivals, rivals.size, PLENTY_OF_FUEL).exit, SODE_EXIT_RETURN);
	}
	rivals_stop(&rivals);
}

static uint64_t
double_and_pause(struct sode_service *service, struct sode_call *call, uint32_t number,
		 const uint64_t args[5])
{
	call->exit = SODE_EXIT_PAUSE;
	return 2 * args[0];
}

static void
a_paused_run_goes_on_in_either_compiler(void **state)
{
	const struct listing *listing =
		LISTING(MOV(6, 1), MOV(7, 0), COPY(1, 6),
			sode_insn(SODE_OP_CALL, 0, 0, 0, SODE_FIRST_SERVICE), ADD_REG(7, 0),
			ADD(6, 1), BRANCH(BPF_JLE, 6, 10, -5), COPY(0, 7), EXIT);
	struct sode_service services[] = {{double_and_pause, 0}, {double_and_pause, 0}};
	struct sode_outcome outcome, expected;
	struct rivals rivals = {0};
	int turn = 0;

	rivals_start(&rivals, listing, 4096);
	do {
		sode_code_run_served(rivals.codes[turn++ % COMPILERS], rivals.arenas[0],
				     rivals.size, 1000, NULL, &services[0], &outcome);
		sode_code_run_served(rivals.codes[SODE_COMPILER_JIT], rivals.arenas[1], rivals.size,
				     1000, NULL, &services[1], &expected);
		assert_same_outcome(&outcome, &expected);
	} while (outcome.exit == SODE_EXIT_PAUSE);
	assert_int_equal(turn, 11);
	assert_int_equal(outcome.value, 110);
	rivals_stop(&rivals);
}

/* A scan that sums the numbers below its `length`. */
static const struct listing *
summing_scan(void)
{
	return APPEND(listing_append(listing_start(), sode_scan_prologue, SODE_SCAN_PROLOGUE_LEN),
		      MOV(0, 0), ADD(3, -1), ADD_REG(0, 3), BRANCH(BPF_JNE, 3, 0, -3), EXIT);
}

static void
run_summing_scan(const struct sode_code *code)
{
	_Alignas(64) uint8_t arena[1024] = {0};
	const uint64_t length = 100000;
	struct sode_outcome outcome;

	memcpy(arena + offsetof(struct bpf_sode_scan, length), &length, sizeof(length));
	sode_code_run(code, arena, sizeof(arena), PLENTY_OF_FUEL, &outcome);
	assert_int_equal(outcome.value, length * (length - 1) / 2);
	assert_in_range(outcome.fuel_used, 3 * length, 3 * length + 10);
}

static void
hot_code_is_swapped_while_it_runs(void **state)
{
	struct sode_code *code = listing_compile(summing_scan());
	time_t deadline = time(NULL) + 100;

	assert_int_equal(sode_code_report(code).optimise_ns, 0);
	for (int run = 0; !sode_code_is_optimised(code); run++) {
		assert_true(time(NULL) < deadline);
		run_summing_scan(code);
		usleep(run > 250 ? 1000 : 0);
	}
	run_summing_scan(code);
	assert_true(sode_code_report(code).optimise_ns > 0);
	sode_code_free(code);
}

static void
code_can_be_freed_while_it_waits_or_is_optimised(void **state)
{
	struct sode_code *codes[4];

	for (size_t i = 0; i < COUNT(codes); i++) {
		codes[i] = listing_compile(summing_scan());
	}
	for (size_t i = 0; i < COUNT(codes); i++) {
		sode_code_optimise(codes[i]);
	}
	usleep(5000);
	for (size_t i = 0; i < COUNT(codes) - 1; i++) {
		sode_code_free(codes[i]);
	}
	run_summing_scan(optimised(codes[COUNT(codes) - 1]));
	sode_code_free(codes[COUNT(codes) - 1]);
}

static void
assert_jit_serves_after(struct sode_code *code, int rc, int expected, const char *message)
{
	assert_int_equal(rc, expected);
	assert_error_has(message);
	assert_false(sode_code_is_optimised(code));
	run_summing_scan(code);
	sode_code_free(code);
}

static void
an_optimiser_that_cannot_start_leaves_the_jit_serving(void **state)
{
	struct sode_code *code = listing_compile(summing_scan());
	struct rlimit was;
	int rc;

	getrlimit(RLIMIT_NOFILE, &was);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, was.rlim_max});
	rc = sode_code_await_optimised(code);
	setrlimit(RLIMIT_NOFILE, &was);
	assert_jit_serves_after(code, rc, -ENOMEM, "cannot start the optimiser");
}

static _Atomic bool g_kills_tools;
/* If it is set, no tool starts, and this runs in its place. */
static void (*_Atomic g_stand_in)(void);

int __real_sode_tool_start(struct sode_tool *tool);
int __wrap_sode_tool_start(struct sode_tool *tool);

int
__wrap_sode_tool_start(struct sode_tool *tool)
{
	void (*stand_in)(void) = g_stand_in;
	int rc;

	if (stand_in != NULL) {
		stand_in();
		return -EAGAIN;
	}
	rc = __real_sode_tool_start(tool);
	return rc == 0 && g_kills_tools ? kill(tool->pid, SIGKILL) : rc;
}

/* That is what the kernel does at its limit of CPU time. */
static void
an_optimiser_that_is_killed_leaves_the_jit_serving(void **state)
{
	struct sode_code *code = listing_compile(summing_scan());
	int rc;

	g_kills_tools = true;
	rc = sode_code_await_optimised(code);
	g_kills_tools = false;
	assert_jit_serves_after(code, rc, -E2BIG, "passed its limits");
}

static struct {
	struct sode_code *victim;
	struct sode_code *shorter[16];
	size_t asked;
} g_flood;

/* Keeps a shorter program waiting, until the victim has had its turn. */
static void
flood(void)
{
	sode_code_optimise(g_flood.victim);
	if (g_flood.victim->optimisation.state == SODE_OPTIMISATION_WAITING &&
	    g_flood.asked < COUNT(g_flood.shorter)) {
		sode_code_optimise(g_flood.shorter[g_flood.asked++]);
	}
}

static void
shorter_programs_cannot_keep_one_waiting(void **state)
{
	g_flood.victim = listing_compile(summing_scan());
	for (size_t i = 0; i < COUNT(g_flood.shorter); i++) {
		g_flood.shorter[i] = listing_compile(LISTING(MOV(0, 0), EXIT));
	}
	g_stand_in = flood;
	assert_int_equal(sode_code_await_optimised(g_flood.shorter[g_flood.asked++]), -ENOMEM);
	assert_int_equal(sode_code_await_optimised(g_flood.victim), -ENOMEM);
	assert_int_equal(sode_code_await_optimised(g_flood.shorter[g_flood.asked - 1]), -ENOMEM);
	g_stand_in = NULL;
	assert_in_range(g_flood.asked, 2, 5);
	sode_code_free(g_flood.victim);
	for (size_t i = 0; i < COUNT(g_flood.shorter); i++) {
		sode_code_free(g_flood.shorter[i]);
	}
}

static void
linger(void)
{
	while (g_stand_in != NULL) {
		usleep(1000);
	}
}

static void
a_child_forked_during_a_turn_can_optimise(void **state)
{
	struct sode_code *parents = listing_compile(summing_scan());
	struct sode_code *childs = listing_compile(summing_scan());
	int status;
	pid_t pid;

	g_stand_in = linger;
	sode_code_optimise(parents);
	while (parents->optimisation.state != SODE_OPTIMISATION_RUNNING) {
		usleep(1000);
	}
	pid = fork();
	g_stand_in = NULL;
	if (pid == 0) {
		alarm(SODE_TOOL_SECONDS);
		_exit(sode_code_await_optimised(childs) != 0);
	}
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
	sode_code_free(parents);
	sode_code_free(childs);
}

static void
restricted_code_is_not_optimised(void **state)
{
	struct sode_code *code = listing_compile(summing_scan());

	sode_code_restrict(code, SODE_COMPILER_JIT);
	assert_int_equal(sode_code_await_optimised(code), -ENOTSUP);
	assert_error_has(sode_has_optimiser() ? "turned off" : "built without LLVM");
	run_summing_scan(code);
	sode_code_free(code);
}

int
main(void)
{
	const struct CMUnitTest always[] = {cmocka_unit_test(restricted_code_is_not_optimised)};
	const struct CMUnitTest with_llvm[] = {
		cmocka_unit_test(division_shifts_and_32_bit_arithmetic_agree),
		cmocka_unit_test(random_programs_agree),
		cmocka_unit_test(random_loops_agree_at_the_edges_of_their_guards),
		cmocka_unit_test(a_paused_run_goes_on_in_either_compiler),
		cmocka_unit_test(hot_code_is_swapped_while_it_runs),
		cmocka_unit_test(code_can_be_freed_while_it_waits_or_is_optimised),
		cmocka_unit_test(an_optimiser_that_cannot_start_leaves_the_jit_serving),
		cmocka_unit_test(an_optimiser_that_is_killed_leaves_the_jit_serving),
		cmocka_unit_test(shorter_programs_cannot_keep_one_waiting),
		cmocka_unit_test(a_child_forked_during_a_turn_can_optimise),
	};

	return cmocka_run_group_tests(always, NULL, NULL) +
	       (sode_has_optimiser() ? cmocka_run_group_tests(with_llvm, NULL, NULL) : 0);
}
