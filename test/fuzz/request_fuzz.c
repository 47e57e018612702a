/* SPDX-License-Identifier: BSD-3-Clause */

/* What a target reads from a client. An input is a command, and then its message. */

#include <sys/param.h>

#include "chains.h"
#include "resubmit/pull.h"
#include "resubmit/scan_wire.h"
#include "resubmit/trace.h"
#include "stats/statement.h"
#include "test/client/programs/errand.h"

#define DISK_SIZE (1U << 20)
#define HOPS 3
#define FUEL 600U

static const struct sode_code *g_programs[3];
static uint8_t g_disk[DISK_SIZE];
static uint8_t g_message[SODE_MAX_MESSAGE];
static struct sode_chain g_device, g_host;

static void
seed(uint8_t opcode, const uint8_t *end)
{
	struct sode_wire_cmd cmd = {.opcode = opcode};

	fuzz_seed(&cmd, sizeof(cmd), g_message, end - g_message);
}

static uint8_t *
encode_run(const struct sode_wire_run *run)
{
	const uint64_t map = 0;

	return sode_wire_append(sode_wire_append(g_message, run, sizeof(*run)), &map, sizeof(map));
}

/* One that is waiting for its first read. */
static void
seed_pull(struct sode_wire_run run)
{
	static const struct errand errands[] = {{.kind = ERRAND_READ, .lba = 1, .length = 100},
						{.kind = ERRAND_RETURN, .length = 50},
						{.kind = ERRAND_PEEK, .offset = 7}};

	run.program = 2;
	run.spec.job_count = 0;
	run.spec.pull = 1;
	run.spec.data_size = SODE_PAGE_SIZE;
	run.spec.result_len = sizeof(struct sode_pull_state);
	g_device.code = g_programs[run.program];
	g_device.spec = run.spec;
	sode_chain_begin(&g_device);
	sode_pull_start(&g_device, 512, errands, sizeof(errands));
	FUZZ_CHECK(chain_run_hop(&g_device) == SODE_STEP_READ);
	seed(SODE_OP_RUN, sode_wire_encode_state(encode_run(&run), &g_device, false));
	chain_end(&g_device);
}

static void
seed_run(struct sode_wire_run run)
{
	const uint64_t input = 7;
	uint8_t *end = encode_run(&run);

	seed(SODE_OP_RUN, sode_wire_encode_start(end, g_programs[run.program],
						 &(struct sode_trail_entry){.length = 512}, &input,
						 sizeof(input)));
}

/* The disk, with a hole in its middle and a long one after it. */
static struct sode_extent_map *
sparse_map(void)
{
	static const struct sode_extent extents[] = {
		{0, 0}, {20480, SODE_HOLE}, {21504, 21504}, {DISK_SIZE, SODE_HOLE}};
	struct sode_extent_map *map = sode_extent_map_alloc(sizeof(extents) / sizeof(extents[0]));

	FUZZ_CHECK(map != NULL);
	memcpy(map->extents, extents, sizeof(extents));
	map->size = INT64_MAX;
	return map;
}

static void
seed_scan(void)
{
	const struct sode_wire_scan scan = {
		.spec = {.length = 8, .capacity = 8, .params_len = 4, .fuel = 1, .timeout_ms = 1},
		.flags = SODE_WIRE_SCAN_INPUT};

	seed(SODE_OP_SCAN, sode_wire_append(g_message, &scan, sizeof(scan)) + 12);
}

void
fuzz_start(void)
{
	struct sode_wire_run run = {.spec = sode_wire_inline_spec(8)};
	struct sode_extent_map *map = sparse_map();

	g_programs[0] = chain_load("bpf/kv_get.o");
	g_programs[1] = chain_load("test/client/programs/chatty.o");
	g_programs[2] = chain_load("test/client/programs/errand.o");
	/* To kv_get.o, any 512 bytes of this are a node. */
	for (size_t at = 0; at < DISK_SIZE; at += 512) {
		for (size_t word = 33; word < 64; word++) {
			g_disk[at + 8 * word + 1] = 2 * word;
			g_disk[at + 8 * word + 7] = 0x80;
		}
	}
	chain_init(&g_device, map);
	chain_init(&g_host, map);

	seed(SODE_OP_RUN_INLINE, g_message);
	seed(SODE_OP_PUT_STATS, g_message);
	seed(SODE_OP_LOAD_MAP, sode_wire_encode_map(g_message, map, 1, 1));
	seed_scan();
	seed_run(run);
	run.program = 1;
	run.spec.trail_size = 4096;
	run.spec.job_count = 2;
	run.spec.trace = SODE_TRACING_ALL;
	seed_run(run);
	seed_pull(run);
}

/* Every byte of a map that is accepted must lie on the disk, or in a hole. */
static bool
take_map(struct fuzz_input input)
{
	struct sode_extent_map *map;
	struct sode_wire_map header;

	if (sode_wire_decode_map(input.next, input.left, DISK_SIZE, &header, &map) != 0) {
		return false;
	}
	for (uint64_t offset = 0, len; offset < map->size; offset += len) {
		uint64_t address;

		len = map->size - offset;
		address = sode_extent_map_lookup(map, offset, &len);
		FUZZ_CHECK(len > 0 && offset + len <= INT64_MAX);
		FUZZ_CHECK(address == SODE_HOLE ||
			   (address < DISK_SIZE && len <= DISK_SIZE - address));
	}
	sode_extent_map_put(map);
	return true;
}

static bool
take_statement(struct fuzz_input input)
{
	struct sode_statement statement, sum = {};

	fuzz_take(&input, &statement, sizeof(statement));
	sode_statement_clean(&statement);
	FUZZ_CHECK(strnlen(statement.name, sizeof(statement.name)) < sizeof(statement.name));
	sode_statement_add(&sum, &statement);
	sode_statement_add(&sum, &statement);
	sode_histogram_percentile(sum.figures + SODE_FIGURE_LATENCY, 99);
	return true;
}

/* The host must get the very arena that the device has. */
static void
offload(struct sode_chain *chain)
{
	size_t len = sode_wire_encode_state(g_message, chain, true) - g_message;
	enum sode_step step;

	g_host.code = chain->code;
	g_host.spec = chain->spec;
	sode_chain_begin(&g_host);
	FUZZ_CHECK(sode_wire_decode_state(&g_host, g_message, len, &step) &&
		   step == SODE_STEP_READ);
	FUZZ_CHECK(memcmp(g_host.arena + SODE_CONTEXT_SIZE, chain->arena + SODE_CONTEXT_SIZE,
			  sode_chain_arena_size(chain) - SODE_CONTEXT_SIZE) == 0);
	sode_chain_wipe(&g_host);
}

static void
run_hops(struct sode_chain *chain, enum sode_step step)
{
	static struct sode_tracer tracer;
	uint32_t room = MIN(chain->spec.trail_size - chain->trail_len, SODE_MAX_TRAIL);

	/* The trail may grow to the buffer's very end, and no further. */
	chain->trail = g_message + sizeof(g_message) - room;
	if (chain->spec.trace != SODE_TRACING_NONE) {
		sode_tracer_attach(chain, &tracer, 1);
	}
	for (int hop = 0; hop < HOPS && step == SODE_STEP_READ; hop++) {
		if (chain->tracer != NULL && !sode_tracer_has_room(chain)) {
			break;
		}
		chain_read(chain, g_disk);
		step = chain_run_hop(chain);
	}
	if (step == SODE_STEP_READ) {
		offload(chain);
	}
}

static bool
take_run(const struct sode_wire_cmd *cmd, struct fuzz_input input)
{
	struct sode_chain *chain = &g_device;
	struct sode_decoded_run run;
	enum sode_step step;
	bool accepted;

	if (!sode_wire_decode_run(cmd, input.next, input.left, &run)) {
		return false;
	}
	if (cmd->opcode == SODE_OP_RUN_INLINE) {
		FUZZ_CHECK(sode_chain_spec_check(&run.header.spec) == 0);
		return true;
	}
	chain->code = g_programs[run.header.program % 3];
	chain->spec = run.header.spec;
	chain->spec.fuel = MIN(chain->spec.fuel, FUEL);
	sode_chain_begin(chain);
	accepted = sode_wire_decode_state(chain, run.state.next, run.state.left, &step);
	if (accepted) {
		run_hops(chain, step);
	}
	chain_end(chain);
	return accepted;
}

/* The device copies the parameters and the input by the lengths that it has accepted. */
static bool
take_scan(struct fuzz_input input)
{
	struct sode_decoded_scan scan;

	if (!sode_wire_decode_scan(input.next, input.left, &scan)) {
		return false;
	}
	free(fuzz_copy(scan.params, scan.header.spec.params_len));
	if (scan.input != NULL) {
		free(fuzz_copy(scan.input, scan.header.spec.length));
	}
	return true;
}

bool
fuzz_one(struct fuzz_input input)
{
	struct sode_wire_cmd cmd;

	fuzz_take(&input, &cmd, sizeof(cmd));
	switch (cmd.opcode) {
	case SODE_OP_LOAD_MAP:
		return take_map(input);
	case SODE_OP_SCAN:
		return take_scan(input);
	case SODE_OP_PUT_STATS:
		return take_statement(input);
	default:
		return take_run(&cmd, input);
	}
}
