/* SPDX-License-Identifier: BSD-3-Clause */

/* The prover refuses what a faulty rewriter would make, and runs inside any application. */

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program/confine.h"
#include "program/proved.h"
#include "support.h"

#define NOTHING GOTO(0)

static struct sode_confined g_code;

static void
confine(const void *bytes, size_t len)
{
	static struct sode_bytecode bytecode;
	uint32_t insn;

	memset(&bytecode, 0, sizeof(bytecode));
	assert_int_equal(sode_bytecode_check(bytes, len, &bytecode, &insn), 0);
	assert_int_equal(sode_confine(&bytecode, &g_code, &insn), 0);
	assert_int_equal(sode_prove(&g_code, &insn), 0);
}

/* A loop of every kind of access, the last few of them with no register free. */
static int
confine_every_access(void **state)
{
	struct listing *listing =
		LISTING(LOAD(BPF_DW, 2, 1, 504), LOAD(BPF_B, 3, 2, 0), LOAD(BPF_H, 3, 2, 0),
			STORE_IMM(BPF_W, 2, 0, 1), LOAD(BPF_DW, 3, 2, 0), STORE(BPF_DW, 2, 0, 3),
			ATOMIC(BPF_W, BPF_CMPXCHG, 2, 0, 3), BRANCH(BPF_JNE, 3, 0, -7));

	for (int reg = 1; reg < 10; reg++) {
		APPEND(listing, ADD_REG(0, reg));
	}
	APPEND(listing, EXIT);
	confine(listing, listing_size(listing));
	return 0;
}

/* Proves the code with one instruction replaced. Returns the bytecode's instruction at fault. */
static uint32_t
assert_refused_with(uint32_t at, struct bpf_insn replacement, const char *reason)
{
	struct bpf_insn original = g_code.insns[at];
	uint32_t insn = SODE_NO_INSN;
	int rc;

	g_code.insns[at] = replacement;
	rc = sode_prove(&g_code, &insn);
	g_code.insns[at] = original;
	assert_int_equal(rc, -ENOEXEC);
	assert_error_has("could not be proved safe");
	assert_error_has(reason);
	return insn;
}

static bool
loads_slot(uint32_t at, int first, int last)
{
	struct bpf_insn insn = g_code.insns[at];

	return insn.code == SODE_OP_LOAD && insn.src_reg == BPF_REG_10 && insn.off >= first &&
	       insn.off <= last;
}

static bool
loads_limit(uint32_t at)
{
	return loads_slot(at, SODE_SLOT(limit[0]), SODE_SLOT(limit[3]));
}

static bool
loads_fuel(uint32_t at)
{
	return loads_slot(at, SODE_SLOT(fuel), SODE_SLOT(fuel));
}

static void
a_weakened_bounds_check_is_refused(void **state)
{
	static const uint8_t weaker[] = {BPF_JMP | BPF_JSGT, BPF_JMP32 | BPF_JGT, BPF_JMP | BPF_JEQ,
					 BPF_JMP | BPF_JLT};
	int checks = 0;

	for (uint32_t at = 0; at < g_code.count; at++) {
		struct bpf_insn changed;

		if (!loads_limit(at)) {
			continue;
		}
		checks++;
		assert_int_equal(assert_refused_with(at + 1, NOTHING, "bound"), g_code.origins[at]);
		for (size_t i = 0; i < COUNT(weaker); i++) {
			changed = g_code.insns[at + 1];
			changed.code = weaker[i] | BPF_X;
			assert_refused_with(at + 1, changed, "bound");
		}

		/* The access moved by one byte, each way. */
		for (int shift = -1; shift <= 1; shift += 2) {
			changed = g_code.insns[at + 4];
			changed.off += shift;
			assert_refused_with(at + 4, changed, "bound");
		}

		/* The limit of a narrower access, and one that suits only some arenas. */
		changed = g_code.insns[at];
		changed.off -= 8;
		assert_refused_with(at, changed, "");
		assert_refused_with(at, MOV(changed.dst_reg, g_code.prefix_size), "bound");
	}
	assert_int_equal(checks, 6);
}

static void
removing_any_bounds_check_from_compiled_c_is_refused(void **state)
{
	struct sode_object *object = parse_built("samples_v3.o", "sum_varints");
	size_t len, checks = 0;
	const void *bytecode = sode_object_bytecode(object, &len);

	confine(bytecode, len);
	for (uint32_t at = 0; at < g_code.count; at++) {
		if (loads_limit(at)) {
			assert_refused_with(at + 1, NOTHING, "bound");
			checks++;
		}
	}
	assert_true(checks >= 2);
	sode_object_free(object);
}

static void
an_unchecked_access_past_the_prefix_is_refused(void **state)
{
	uint32_t at = 0;

	while (!loads_slot(at, SODE_SLOT(base), SODE_SLOT(base))) {
		at++;
	}
	assert_int_equal(g_code.insns[at + 1].off, 504);
	assert_refused_with(at + 1, LOAD(BPF_DW, 2, 2, 505), "Upper bound");
}

static void
a_loop_that_spends_no_fuel_is_refused(void **state)
{
	uint32_t at = 0, back_jump = 7;
	uint8_t reg;

	while (!loads_fuel(at) || g_code.origins[at] != back_jump) {
		assert_true(++at < g_code.count);
	}
	reg = g_code.insns[at].dst_reg;
	assert_refused_with(at, MOV(reg, 100), "fuel");
	assert_refused_with(at + 1, sode_insn(BPF_ALU64 | BPF_SUB, reg, 0, 0, 0), "fuel");
	assert_refused_with(at + 1, sode_insn(BPF_ALU64 | BPF_SUB, reg, 0, 0, -1), "fuel");
	assert_refused_with(at + 2, NOTHING, "a loop spends no fuel");
	assert_refused_with(at + 3, NOTHING, "fuel");
	/* Running out changes nothing, or the charge is jumped over. */
	assert_refused_with(at + 3, BRANCH(BPF_JSLT, reg, 0, 0), "a loop spends no fuel");
	assert_refused_with(at - 1, GOTO(3), "fuel");
	assert_refused_with(at - 1, GOTO(4), "a loop spends no fuel");

	for (uint32_t i = 1; i < 4; i++) {
		g_code.insns[at + i] = NOTHING;
	}
	assert_refused_with(at, NOTHING, "a loop spends no fuel");
}

static void
letting_a_real_address_be_seen_is_refused(void **state)
{
	struct listing *listing = LISTING(STORE_IMM(BPF_DW, 1, 0, 1), EXIT);
	uint32_t store = 11;
	uint8_t address;

	confine(listing, listing_size(listing));
	for (uint32_t reg = 0; reg < 10; reg++) {
		assert_refused_with(reg, NOTHING, "number");
	}
	address = g_code.insns[store].dst_reg;
	assert_int_equal(g_code.insns[store].code, BPF_ST | BPF_MEM | BPF_DW);
	assert_refused_with(store + 1, NOTHING, "number");
	assert_refused_with(store, STORE(BPF_DW, address, 0, address), "number");
	assert_refused_with(store, STORE(BPF_DW, 10, SODE_SLOT(spill), address), "number");
	assert_refused_with(store, BRANCH(BPF_JGT, address, 0, 0), "number");
	assert_refused_with(store, sode_insn(BPF_JMP | BPF_JGT | BPF_X, address, 5, 0, 0),
			    "number");
}

static void
code_of_the_wrong_shape_is_refused(void **state)
{
	uint32_t at = 10;

	assert_refused_with(at, STORE(BPF_DW, 10, SODE_SLOT(base), 0), "real stack");
	assert_refused_with(at, STORE_IMM(BPF_DW, 10, SODE_SLOT(limit[1]), -1), "real stack");
	assert_refused_with(at, LOAD(BPF_W, 0, 10, SODE_SLOT(base)), "real stack");
	assert_refused_with(at, LOAD(BPF_DW, 0, 10, 0), "real stack");
	assert_refused_with(at, COPY(0, 10), "real stack");
	assert_refused_with(at, STORE_IMM(BPF_DW, 10, SODE_SLOT(fuel), 100), "outside a charge");
	assert_refused_with(at, CALL(0), "no such instruction");
	assert_refused_with(at, GOTO(-100), "jumps");
	assert_refused_with(0, GOTO(at), "middle of a piece");
	assert_refused_with(g_code.count - 1, MOV(0, 0), "past the end");
}

static void
reap_children(int signal)
{
	int saved = errno;

	while (waitpid(-1, NULL, WNOHANG) > 0) {
	}
	errno = saved;
}

static void
the_verdict_arrives_whatever_is_done_with_sigchld(void **state)
{
	const sighandler_t handlers[] = {SIG_IGN, reap_children, SIG_DFL};
	uint32_t insn;

	for (size_t i = 0; i < COUNT(handlers); i++) {
		struct sigaction action = {.sa_handler = handlers[i]};

		assert_int_equal(sigaction(SIGCHLD, &action, NULL), 0);
		assert_int_equal(sode_prove(&g_code, &insn), 0);
		assert_refused_with(0, NOTHING, "number");
		assert_int_equal(sigaction(SIGCHLD, NULL, &action), 0);
		assert_true(action.sa_handler == handlers[i]);
	}
	assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static void
proving_works_with_the_standard_streams_closed(void **state)
{
	int status;
	uint32_t insn;
	pid_t child = fork();

	if (child == 0) {
		closefrom(0);
		_exit(sode_prove(&g_code, &insn) != 0 || open("/", O_RDONLY) != 0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void
a_prover_that_cannot_start_proves_nothing(void **state)
{
	struct rlimit before, none;
	uint32_t insn;
	int rc;

	assert_int_equal(getrlimit(RLIMIT_NOFILE, &before), 0);
	none = (struct rlimit){0, before.rlim_max};
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &none), 0);
	rc = sode_prove(&g_code, &insn);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &before), 0);
	assert_int_equal(rc, -ENOMEM);
	assert_error_has("cannot start the prover: Too many open files");
}

/* Whether sode_prove_once() accepts the code when no prover can start. */
static bool
is_remembered(void)
{
	struct rlimit before, none;
	uint32_t insn;
	int rc;

	assert_int_equal(getrlimit(RLIMIT_NOFILE, &before), 0);
	none = (struct rlimit){0, before.rlim_max};
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &none), 0);
	rc = sode_prove_once(&g_code, &insn);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &before), 0);
	return rc == 0;
}

static void
assert_unknown_if_changed(void *byte)
{
	*(uint8_t *)byte ^= 1;
	assert_false(is_remembered());
	*(uint8_t *)byte ^= 1;
}

static void
only_the_very_code_that_was_proved_needs_no_second_proof(void **state)
{
	struct bpf_insn first = g_code.insns[0];
	uint32_t insn;

	assert_false(is_remembered());
	assert_int_equal(sode_prove_once(&g_code, &insn), 0);
	assert_unknown_if_changed(&g_code.count);
	assert_unknown_if_changed(&g_code.prefix_size);
	for (uint32_t at = 0; at < g_code.count; at++) {
		assert_unknown_if_changed(&g_code.insns[at].imm);
		assert_unknown_if_changed(&g_code.cuts[at]);
	}

	g_code.insns[0] = NOTHING;
	assert_int_equal(sode_prove_once(&g_code, &insn), -ENOEXEC);
	assert_false(is_remembered());
	g_code.insns[0] = first;

	for (int i = 0; i < SODE_PROVED_KEPT; i++) {
		uint32_t prefix_size = g_code.prefix_size;

		assert_true(is_remembered());
		g_code.prefix_size += 8 * (i + 1);
		assert_int_equal(sode_prove_once(&g_code, &insn), 0);
		g_code.prefix_size = prefix_size;
	}
	assert_false(is_remembered());
}

/* The code is more than a socket holds, so the prover dies while it is being sent. */
static void
a_prover_that_dies_proves_nothing_and_raises_no_sigpipe(void **state)
{
	int status;
	uint32_t insn;
	pid_t child = fork();

	if (child == 0) {
		const struct rlimit tiny = {64 << 10, 64 << 10}, none = {0, 0};

		signal(SIGPIPE, SIG_DFL);
		g_code.count = SODE_MAX_CONFINED;
		setrlimit(RLIMIT_CORE, &none);
		setrlimit(RLIMIT_DATA, &tiny);
		_exit(sode_prove(&g_code, &insn) == 0 ||
		      strstr(sode_last_error(), "prover") == NULL);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void *
compile_listing(void *listing)
{
	struct sode_code *code = NULL;
	uint32_t insn;

	return sode_code_compile(listing, listing_size(listing), &code, &insn) == 0 ? code : NULL;
}

static void
threads_compile_at_the_same_time(void **state)
{
	struct listing *listing = LISTING(LOAD(BPF_DW, 0, 1, 0), EXIT);
	pthread_t threads[8];
	void *code;

	for (size_t i = 0; i < COUNT(threads); i++) {
		assert_int_equal(pthread_create(&threads[i], NULL, compile_listing, listing), 0);
	}
	for (size_t i = 0; i < COUNT(threads); i++) {
		assert_int_equal(pthread_join(threads[i], &code), 0);
		assert_non_null(code);
		assert_int_equal(run_with(code, 512, 100, i).value, i);
		sode_code_free(code);
	}
}

#define ON_EVERY_ACCESS(test) cmocka_unit_test_setup(test, confine_every_access)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		ON_EVERY_ACCESS(a_weakened_bounds_check_is_refused),
		cmocka_unit_test(removing_any_bounds_check_from_compiled_c_is_refused),
		ON_EVERY_ACCESS(an_unchecked_access_past_the_prefix_is_refused),
		ON_EVERY_ACCESS(a_loop_that_spends_no_fuel_is_refused),
		cmocka_unit_test(letting_a_real_address_be_seen_is_refused),
		ON_EVERY_ACCESS(code_of_the_wrong_shape_is_refused),
		ON_EVERY_ACCESS(the_verdict_arrives_whatever_is_done_with_sigchld),
		ON_EVERY_ACCESS(proving_works_with_the_standard_streams_closed),
		ON_EVERY_ACCESS(a_prover_that_cannot_start_proves_nothing),
		ON_EVERY_ACCESS(only_the_very_code_that_was_proved_needs_no_second_proof),
		ON_EVERY_ACCESS(a_prover_that_dies_proves_nothing_and_raises_no_sigpipe),
		cmocka_unit_test(threads_compile_at_the_same_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
