/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Valid requests, spoiled at random and sent by a raw client, while libsode checks its answers
 * beside it. Each must complete, show no one else's bytes, and leave nothing behind.
 */

#include "street.h"

#define IN_FLIGHT 48
#define MAP_ID 77
/* The raw client's file is of zeros, after the other's. */
#define FILE_AT (1U << 20)
#define FILE_SIZE (1U << 20)
#define MESSAGE_SIZE 4096U
#define REPLY_SIZE 16384U
/* A request that lacks a part keeps a slot for two seconds. So many of those are sent a second. */
#define HALVES 20

struct request {
	struct raw_command put;
	struct raw_command act;
	uint32_t message_len;
};

struct map_message {
	struct sode_wire_map header;
	struct sode_extent extents[3];
};

static struct bench_plain g_link;
static struct request g_requests[IN_FLIGHT];
static uint64_t g_random, g_program, g_tag, g_ticket;
static uint8_t g_bytecode[256];
static uint32_t g_bytecode_len, g_scratch_at;
static uint64_t g_statuses[SODE_STATUS_OTHER_DISK + 1];

static struct map_message
good_map(uint64_t id)
{
	return (struct map_message){
		{.id = id, .size = FILE_SIZE},
		{{0, FILE_AT}, {4096, FILE_AT + 8192}, {65536, FILE_AT + 4096}},
	};
}

static int
load_map(const struct map_message *map)
{
	return raw_call(&g_link, (struct sode_wire_cmd){.opcode = SODE_OP_LOAD_MAP}, map,
			sizeof(*map), NULL, 0);
}

static int
setup(void **state)
{
	const struct bpf_insn done[] = {
		sode_insn(BPF_ST | BPF_MEM | BPF_W, 1, 0, 0, 1),
		sode_insn(SODE_OP_MOV_IMM, 0, 0, 0, 0),
		sode_insn(SODE_OP_EXIT, 0, 0, 0, 0),
	};
	struct map_message map = good_map(MAP_ID);
	struct sode_code *code;
	uint32_t insn;

	street_start_on_ram("");
	g_random = g_seed + g_rig.tcp;
	g_bytecode_len = raw_bytecode(g_bytecode, done, SPDK_COUNTOF(done), 0);
	assert_ok(sode_code_compile(g_bytecode, g_bytecode_len, &code, &insn));
	g_scratch_at = sode_code_layout(code)->prefix_size;
	sode_code_free(code);
	assert_ok(bench_plain_connect(&g_link, rig_target(1)));
	assert_ok(raw_load_program(&g_link, g_bytecode, g_bytecode_len, &g_program));
	assert_ok(load_map(&map));
	for (struct request *request = g_requests; request < g_requests + IN_FLIGHT; request++) {
		*request = (struct request){
			.put.data = spdk_dma_zmalloc(MESSAGE_SIZE + REPLY_SIZE, 4096, NULL)};
		assert_non_null(request->put.data);
		request->act.data = request->put.data + MESSAGE_SIZE;
	}
	return 0;
}

static int
teardown(void **state)
{
	bench_plain_close(&g_link);
	FOR_EACH(request, g_requests)
	{
		spdk_dma_free(request->put.data);
	}
	return street_teardown(state);
}

static uint32_t
below(uint32_t bound)
{
	return (uint32_t)random_below(&g_random, bound);
}

static uint32_t
write_run(uint8_t *out)
{
	struct {
		struct sode_wire_run run;
		uint64_t map;
		struct sode_wire_state state;
		struct sode_trail_entry reads[2];
		struct sode_wire_patch patch;
		uint8_t input[16];
	} message = {
		.run = {g_program, sode_wire_inline_spec(below(SODE_PAGE_SIZE))},
		.map = MAP_ID,
		.state = {.scratch_at = g_scratch_at, .read_count = 2},
		.reads = {{.offset = 4000, .length = 512}, {.offset = 65000, .length = 3000}},
		.patch = {g_scratch_at, sizeof(message.input)},
	};

	message.run.spec.job_count = below(2) * below(SODE_MAX_JOBS + 1);
	message.run.spec.trail_size = below(2) * 8192;
	message.run.spec.data_size = below(2) * 4096;
	message.run.spec.trace = below(SODE_TRACING_ALL + 1);
	return (uint32_t)(sode_wire_append(out, &message, sizeof(message)) - out);
}

/* None can write: the volume's commands have a mount that holds no lease. */
static void
make_valid(struct request *request)
{
	static const uint8_t opcodes[] = {
		SODE_OP_RUN,	      SODE_OP_RUN,	  SODE_OP_RUN,	     SODE_OP_RUN,
		SODE_OP_RUN_INLINE,   SODE_OP_RUN_INLINE, SODE_OP_LOAD_MAP,  SODE_OP_LOAD_MAP,
		SODE_OP_FETCH,	      SODE_OP_HELLO,	  SODE_OP_PUT_STATS, SODE_OP_GET_STATS,
		SODE_OP_LOAD_PROGRAM, SODE_OP_LEASE,	  SODE_OP_READ,	     SODE_OP_WRITE,
		SODE_OP_ZERO,	      SODE_OP_FLUSH,
	};
	struct sode_wire_cmd *wire = &request->act.wire;
	struct map_message map = good_map(MAP_ID + 1 + below(200));
	uint32_t len = 0;

	g_tag++;
	*wire = (struct sode_wire_cmd){.opcode = opcodes[below(SPDK_COUNTOF(opcodes))],
				       .version = SODE_WIRE_VERSION,
				       .connection = g_tag,
				       .tag = g_tag};
	request->act.len = BENCH_BLOCK_SIZE * (1 + below(REPLY_SIZE / BENCH_BLOCK_SIZE));
	memset(request->put.data, 0, MESSAGE_SIZE + REPLY_SIZE);
	switch (wire->opcode) {
	case SODE_OP_RUN:
		len = write_run(request->put.data);
		break;
	case SODE_OP_LOAD_MAP:
		len = sizeof(map);
		memcpy(request->put.data, &map, len);
		break;
	case SODE_OP_LOAD_PROGRAM:
		len = g_bytecode_len;
		memcpy(request->put.data, g_bytecode, len);
		break;
	case SODE_OP_RUN_INLINE:
		wire->program = g_program;
		wire->map = MAP_ID + below(2) * below(200);
		wire->packed =
			(struct sode_wire_inline){below(FILE_SIZE), below(4096), below(4096)};
		break;
	case SODE_OP_FETCH:
		wire->ticket = g_ticket;
		wire->offset = BENCH_BLOCK_SIZE;
		wire->length = below(BENCH_BLOCK_SIZE);
		break;
	default:
		wire->offset = wire->opcode != SODE_OP_FLUSH ? FILE_AT : 0;
		wire->length = wire->opcode != SODE_OP_FLUSH ? request->act.len : 0;
		break;
	}
	request->message_len = wire->message_len = len;
	request->put.wire = *wire;
	request->put.wire.opcode = SODE_OP_PUT;
	request->put.wire.length = len;
	request->put.len = len > 0 ? SPDK_ALIGN_CEIL(len, BENCH_BLOCK_SIZE) : 0;
}

static void
spoil_bytes(void *start, uint32_t len)
{
	static const uint64_t extremes[] = {
		0,
		1,
		2,
		16,
		17,
		511,
		4097,
		1U << 16,
		1U << 18,
		1U << 28,
		INT32_MAX,
		1U << 31,
		UINT32_MAX,
		1ULL << 32,
		INT64_MAX,
		UINT64_MAX,
		UINT64_MAX - 511,
		SODE_MAX_MESSAGE,
	};
	uint32_t width = 1U << below(4), at = below(len) / width * width;
	uint8_t *bytes = start;

	if (below(3) == 0 || at + width > len) {
		bytes[at] ^= 1U << below(8);
	} else {
		memcpy(bytes + at, &extremes[below(SPDK_COUNTOF(extremes))], width);
	}
}

/* The rest of a command belongs to NVMe, and the driver sets it. */
static void
spoil_command(struct raw_command *command)
{
	switch (below(8)) {
	case 0:
		/* NVMe's own writes would be no fault. */
		command->wire.opcode = below(16) == 0 ? SODE_OP_DISK : 0x80 | below(0x20);
		break;
	case 1:
		spoil_bytes(&command->wire.connection, 2 * sizeof(uint64_t));
		break;
	case 2:
		command->len = below(2) ? 0 : 4 * below(command->len / 4 + 1);
		break;
	default:
		spoil_bytes(&command->wire.offset, 3 * sizeof(uint64_t));
		break;
	}
}

/* Whether the slots can take another request that may be left waiting for its other half. */
static bool
may_halve(void)
{
	static uint64_t next;
	uint64_t now = spdk_get_ticks(), hz = spdk_get_ticks_hz();

	if (next > now + hz / 2) {
		return false;
	}
	next = spdk_max(next, now) + hz / HALVES;
	return true;
}

static void
spoil(struct request *request)
{
	bool has_message = request->message_len > 0;

	for (uint32_t count = below(4); count > 0; count--) {
		if (has_message && below(4) == 0) {
			request->act.wire.message_len = request->put.wire.message_len =
				request->put.wire.length = below(request->put.len + 1);
		} else if (has_message && (below(4) != 0 || !may_halve())) {
			spoil_bytes(request->put.data, request->message_len);
		} else if (request->act.wire.opcode == SODE_OP_PUT_STATS && below(2)) {
			spoil_bytes(request->act.data, 512);
		} else {
			spoil_command(has_message && below(2) ? &request->put : &request->act);
		}
	}
}

static void
send_part(struct raw_command *command)
{
	uint32_t direction = command->wire.opcode & 3;

	/* The transports have no way to carry data for these. */
	if (direction == SPDK_NVME_DATA_NONE || direction == SPDK_NVME_DATA_BIDIRECTIONAL) {
		command->len = 0;
	}
	assert_ok(raw_send(&g_link, 0, command));
}

/* A spoiled map may lead anywhere on the disk, but nothing leads to the other client's script. */
static void
review(const struct request *request, const struct script *secret)
{
	const struct raw_command *act = &request->act;
	const struct sode_wire_reply *reply = (const struct sode_wire_reply *)act->data;

	if (act->wire.opcode == 0) {
		return;
	}
	assert_null(
		memmem(act->data, REPLY_SIZE, &secret->accumulator, sizeof(secret->accumulator)));
	if (act->status >= 0) {
		assert_in_range(act->status, 0, SPDK_COUNTOF(g_statuses) - 1);
		g_statuses[act->status]++;
	}
	if (act->status == 0 && act->wire.opcode == SODE_OP_RUN && reply->ticket != 0) {
		g_ticket = reply->ticket;
	}
}

static void
behave(uint32_t round, struct script *secret)
{
	struct sode_request request = script_request(secret, g_world.files, "device");

	assert_ok(sode_run(&request));
	check_walk(&g_world, walk_random_shape(g_seed + round, 1), g_placements[round % 4]);
}

static void
spoiled_requests_fail_alone(void **state)
{
	struct script secret = {.accumulator = 0x5ec2e75ec2e7f00d};
	uint32_t sent = 0, turns = 0, pending;
	time_t progress = time(NULL);

	memset(g_statuses, 0, sizeof(g_statuses));
	do {
		pending = 0;
		for (struct request *request = g_requests; request < g_requests + IN_FLIGHT;
		     request++) {
			if (request->put.pending || request->act.pending) {
				pending++;
				continue;
			}
			review(request, &secret);
			request->act.wire.opcode = 0;
			if (sent < g_rounds) {
				make_valid(request);
				spoil(request);
				send_part(&request->act);
				if (request->message_len > 0) {
					send_part(&request->put);
				}
				pending++;
				progress = time(NULL);
				if (++sent % 200 == 0) {
					behave(turns++, &secret);
				}
			}
		}
		if (raw_poll(&g_link) == 0) {
			usleep(100);
		}
		assert_patience(progress);
	} while (pending > 0);

	behave(turns, &secret);
	street_await_most("busy_slots", 0);
	assert_true(g_statuses[SODE_STATUS_OK] > sent / 10);
	assert_true(g_statuses[SODE_STATUS_MALFORMED] > sent / 10);
	assert_true(g_statuses[SODE_STATUS_EXPIRED] > 0 && g_statuses[SODE_STATUS_VERSION] > 0);
	street_tally("spoiled requests", sent);
	street_tally("chains checked beside spoiled requests", turns + 1);
}

static void
a_map_must_be_whole_sorted_on_the_disk_and_not_in_crumbs(void **state)
{
	const struct map_message good = good_map(MAP_ID + 1000);
	struct map_message maps[] = {good, good, good, good, good, good};

	maps[0].extents[0].offset = 512;
	maps[1].extents[2].offset = 512;
	maps[2].extents[2].address = 8U << 20;
	maps[3].extents[1].address = UINT64_MAX - 511;
	maps[4].header.size = 65536;
	maps[5].extents[1].offset = 511;
	FOR_EACH(map, maps)
	{
		assert_int_equal(load_map(map), SODE_STATUS_MALFORMED);
	}
	assert_ok(load_map(&good));
}

/* It knows the ids here, as it would after a lucky guess. */
static void
one_client_cannot_add_to_another_s_message(void **state)
{
	struct request *own = &g_requests[0], *other = &g_requests[1];
	struct sode_wire_cmd wire = {.opcode = SODE_OP_PUT, .version = SODE_WIRE_VERSION, .tag = 1};
	struct map_message map = good_map(MAP_ID + 1001);
	struct bench_plain intruder = {};

	wire.message_len = wire.length = sizeof(map);
	own->put.wire = other->put.wire = own->act.wire = wire;
	own->put.len = other->put.len = BENCH_BLOCK_SIZE;
	own->act.wire.opcode = SODE_OP_LOAD_MAP;
	memcpy(own->put.data, &map, sizeof(map));
	memset(other->put.data, 0xff, sizeof(map));

	assert_ok(bench_plain_connect(&intruder, rig_target(2)));
	send_part(&own->put);
	while (own->put.pending) {
		assert_true(raw_poll(&g_link) >= 0);
	}
	assert_ok(raw_send(&intruder, 0, &other->put));
	while (other->put.pending) {
		assert_true(raw_poll(&intruder) >= 0);
	}
	send_part(&own->act);
	while (own->act.pending) {
		assert_true(raw_poll(&g_link) >= 0);
	}
	assert_ok(own->act.status);
	own->act.wire.opcode = 0;
	bench_plain_close(&intruder);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_map_must_be_whole_sorted_on_the_disk_and_not_in_crumbs),
		cmocka_unit_test(one_client_cannot_add_to_another_s_message),
		cmocka_unit_test(spoiled_requests_fail_alone),
	};

	street_read_args(argc, argv);
	return rig_run("malformed", tests, setup, teardown) != 0;
}
