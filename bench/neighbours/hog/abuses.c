/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/neighbours/hog/abuses.h"

#include "spdk/util.h"
#include "util/error.h"

#define MAP_ID 0x686f67
#define MAP_SIZE (1U << 20)
/* As many as fit in one PUT. */
#define MAP_EXTENTS 8000
#define SLOW_ACCESSES 4000
/* So many turns spend nearly all that a reactor gives a hop by default. */
#define DIVISION_TURNS 925
/* And these a little more, so that every hop is taken back and goes to the runner. */
#define HELPER_TURNS 55

static struct bpf_insn g_insns[SODE_MAX_INSNS];
static uint32_t g_insn_count;
static uint64_t g_program;
static uint32_t g_scratch_at;

static uint32_t
write_exit(struct bpf_insn *insns, uint32_t count)
{
	insns[count++] = sode_insn(SODE_OP_MOV_IMM, 0, 0, 0, 0);
	insns[count++] = sode_insn(SODE_OP_EXIT, 0, 0, 0, 0);
	return count;
}

/* It names no read, so it reads offset 0 again and again. */
static uint32_t
write_nothing(struct bpf_insn *insns)
{
	return write_exit(insns, 0);
}

static uint32_t
write_done(struct bpf_insn *insns)
{
	insns[0] = sode_insn(BPF_ST | BPF_MEM | BPF_W, 1, 0, 0, 1);
	return write_exit(insns, 1);
}

/* The slowest work for its fuel: dependent divisions, or calls. 0 turns is endless. */
static uint32_t
write_loop(struct bpf_insn *insns, bool calls, int32_t turns)
{
	uint32_t count = 0, top;

	insns[count++] = sode_insn(SODE_OP_MOV_IMM, 6, 0, 0, turns);
	insns[count++] = sode_insn(SODE_OP_MOV_IMM, 7, 0, 0, -1);
	insns[count++] = sode_insn(SODE_OP_MOV_IMM, 8, 0, 0, 1);
	top = count;
	for (int i = 0; i < (calls ? 5 : 32); i++) {
		insns[count++] = calls ? sode_insn(SODE_OP_MOV_IMM, i + 1, 0, 0, 0)
				       : sode_insn(BPF_ALU64 | BPF_DIV | BPF_X, 7, 8, 0, 0);
	}
	if (calls) {
		insns[count++] = sode_insn(SODE_OP_CALL, 0, 0, 0, SODE_HELPER_PRINTF);
	}
	insns[count++] = sode_insn(SODE_OP_ADD_IMM, 6, 0, 0, -1);
	insns[count] = sode_insn(BPF_JMP | BPF_JNE, 6, 0, (int16_t)(top - count - 1), 0);
	return write_exit(insns, count + 1);
}

static uint32_t
write_endless_divisions(struct bpf_insn *insns)
{
	return write_loop(insns, false, 0);
}

static uint32_t
write_endless_calls(struct bpf_insn *insns)
{
	return write_loop(insns, true, 0);
}

static uint32_t
write_divisions(struct bpf_insn *insns)
{
	return write_loop(insns, false, DIVISION_TURNS);
}

static uint32_t
write_calls(struct bpf_insn *insns)
{
	return write_loop(insns, true, HELPER_TURNS);
}

/* Each access is through what the last one loaded, and so needs a check and its proof. */
static uint32_t
write_accesses(struct bpf_insn *insns)
{
	uint32_t count = 0;

	insns[count++] = sode_insn(SODE_OP_MOV_IMM, 2, 0, 0, 0);
	while (count < SLOW_ACCESSES) {
		insns[count++] = sode_insn(SODE_OP_LOAD, 1, 1, 264, 0);
	}
	return write_exit(insns, count);
}

/* The message is in the PUT's buffer. */
static void
send_message(struct hog_request *request, enum sode_opcode opcode, uint64_t number, uint32_t len)
{
	/* A target that believed these ids would take each request for another client's. */
	struct sode_wire_cmd wire = {.connection = number,
				     .tag = number,
				     .message_len = len,
				     .policy = SODE_POLICY_DEVICE + 1};

	request->act.wire = request->put.wire = wire;
	request->act.wire.opcode = opcode;
	request->act.len = opcode == SODE_OP_LOAD_MAP ? 0 : BENCH_BLOCK_SIZE;
	request->put.wire.opcode = SODE_OP_PUT;
	request->put.wire.length = len;
	request->put.len = SPDK_ALIGN_CEIL(len, BENCH_BLOCK_SIZE);
}

/* Its reply is longer than its buffer, and is never fetched. */
static void
run_inline(struct hog_request *request, uint64_t number)
{
	request->act.wire = (struct sode_wire_cmd){
		.opcode = SODE_OP_RUN_INLINE,
		.program = g_program,
		.map = MAP_ID,
		.packed = {.length = BENCH_BLOCK_SIZE - 1, .result_len = SODE_PAGE_SIZE},
		.policy = SODE_POLICY_DEVICE + 1,
	};
	request->act.len = BENCH_BLOCK_SIZE;
}

/* Every other one has all the jobs. */
static void
run_at_the_limits(struct hog_request *request, uint64_t number)
{
	struct {
		struct sode_wire_run run;
		uint64_t map;
		struct sode_wire_state state;
		struct sode_trail_entry read;
	} message = {
		.run = {g_program, sode_wire_inline_spec(0)},
		.map = MAP_ID,
		.state = {.scratch_at = g_scratch_at, .read_count = 1},
		.read = {.length = SODE_MAX_DATA},
	};

	message.run.spec.job_count = number % 2 * SODE_MAX_JOBS;
	message.run.spec.fuel = SODE_MAX_FUEL / spdk_max(message.run.spec.job_count, 1);
	message.run.spec.max_hops = SODE_MAX_HOPS;
	message.run.spec.timeout_ms = SODE_MAX_TIMEOUT_MS;
	memcpy(request->put.data, &message, sizeof(message));
	send_message(request, SODE_OP_RUN, number, sizeof(message));
}

static void
load_new_data(struct hog_request *request, uint64_t number)
{
	send_message(request, SODE_OP_LOAD_PROGRAM, number,
		     raw_bytecode(request->put.data, g_insns, g_insn_count, number));
}

/* New code needs a new proof. */
static void
load_new_code(struct hog_request *request, uint64_t number)
{
	g_insns[0].imm = (int32_t)number;
	load_new_data(request, number);
}

/* Small ones fill the cache's count, and large ones its bytes. */
static void
load_map(struct hog_request *request, uint64_t number)
{
	struct sode_wire_map header = {.id = MAP_ID + 1 + number};
	uint32_t count = number % 16 == 0 ? MAP_EXTENTS : 1;
	struct sode_extent *extents = (struct sode_extent *)(request->put.data + sizeof(header));

	for (uint32_t i = 0; i < count; i++, header.size += BENCH_BLOCK_SIZE) {
		extents[i] = (struct sode_extent){.offset = header.size};
	}
	memcpy(request->put.data, &header, sizeof(header));
	send_message(request, SODE_OP_LOAD_MAP, number, sizeof(header) + count * sizeof(*extents));
}

/* The first bytes of the largest message, and no more. */
static void
put_only(struct hog_request *request, uint64_t number)
{
	send_message(request, SODE_OP_RUN, number, BENCH_BLOCK_SIZE);
	request->act.wire.opcode = 0;
	request->put.wire.message_len = SODE_MAX_MESSAGE;
}

static void
run_only(struct hog_request *request, uint64_t number)
{
	send_message(request, SODE_OP_RUN, number, SODE_MAX_MESSAGE);
	request->put.wire.opcode = 0;
}

static const struct hog_abuse g_abuses[] = {
	{"loops", write_endless_divisions, run_inline, false},
	{"long-loops", write_endless_divisions, run_at_the_limits, false},
	{"helper-loops", write_endless_calls, run_inline, false},
	{"chains", write_nothing, run_inline, false},
	{"division-chains", write_divisions, run_inline, false},
	{"helper-chains", write_calls, run_inline, false},
	{"proofs", write_accesses, load_new_code, true},
	{"puts", write_nothing, put_only, false},
	{"runs", write_nothing, run_only, false},
	{"programs", write_nothing, load_new_data, true},
	{"maps", write_nothing, load_map, false},
	{"replies", write_done, run_inline, false},
};

static int
load(struct bench_plain *link)
{
	static uint8_t bytecode[SODE_MAX_BYTECODE];
	uint32_t len = raw_bytecode(bytecode, g_insns, g_insn_count, 0), insn;
	struct sode_code *code;
	int rc = sode_code_compile(bytecode, len, &code, &insn);

	if (rc != 0) {
		return rc;
	}
	g_scratch_at = sode_code_layout(code)->prefix_size;
	sode_code_free(code);
	rc = raw_load_program(link, bytecode, len, &g_program);
	return rc != 0 ? rc : raw_load_map(link, MAP_ID, MAP_SIZE);
}

int
hog_prepare(struct bench_plain *link, const char *name, const struct hog_abuse **abuse)
{
	for (*abuse = g_abuses; *abuse < g_abuses + SPDK_COUNTOF(g_abuses); ++*abuse) {
		if (strcmp((*abuse)->name, name) == 0) {
			g_insn_count = (*abuse)->write_program(g_insns);
			return (*abuse)->loads ? 0 : load(link);
		}
	}
	return sode_fail(-EINVAL, "unknown abuse '%s'", name);
}
