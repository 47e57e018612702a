/* SPDX-License-Identifier: BSD-3-Clause */

#include "street.h"

#define PIECE 65536U
#define DATA_SIZE SPDK_ALIGN_CEIL(WALK_FILE_SIZE, PIECE)

uint64_t g_seed;
uint32_t g_rounds;

void
street_read_args(int argc, char **argv)
{
	struct sode_init_opts opts = {.size = sizeof(opts), .heap_mib = 192};

	assert_true(argc >= 3);
	g_seed = strtoull(argv[1], NULL, 10);
	g_rounds = (uint32_t)strtoul(argv[2], NULL, 10);
	if (argc > 3) {
		cmocka_set_test_filter(argv[3]);
	}
	assert_ok(sode_init(&opts));
}

struct sode_program *
street_load(const char *name)
{
	struct sode_program *program = NULL;
	char path[64];

	snprintf(path, sizeof(path), "../../client/programs/%s.o", name);
	assert_ok(sode_program_load_file(g_rig.conn, beside_executable(path), NULL, &program));
	return program;
}

static void
connect_client(void)
{
	assert_ok(sode_connect(rig_target(0), NULL, &g_rig.conn));
	g_world.program = street_load("walk");
	g_script = street_load("script");
	g_world.file_count = 1;
	assert_ok(sode_open_raw(g_rig.conn, 0, WALK_FILE_SIZE, &g_world.files[0]));
}

void
street_disconnect(void)
{
	sode_close(g_world.files[0]);
	sode_program_free(g_world.program);
	sode_program_free(g_script);
	sode_disconnect(g_rig.conn);
	g_world = (struct walk_world){.bytes = {g_world.bytes[0]}};
	g_script = NULL;
	g_rig.conn = NULL;
}

static void
write_data(void)
{
	uint8_t *buffer = spdk_dma_malloc(PIECE, 4096, NULL);
	struct bench_plain plain = {};

	g_world.bytes[0] = random_bytes(g_seed, DATA_SIZE);
	assert_ok(bench_plain_connect(&plain, rig_target(RIG_ENDPOINTS - 1)));
	for (uint32_t at = 0; at < DATA_SIZE; at += PIECE) {
		memcpy(buffer, g_world.bytes[0] + at, PIECE);
		assert_ok(bench_plain_write(&plain, buffer, PIECE, at));
	}
	bench_plain_close(&plain);
	spdk_dma_free(buffer);
}

void
street_start(const char *base, const char *params)
{
	char *bdevs = spdk_sprintf_alloc("[%s, {\"method\": \"bdev_sode_create\", \"params\": "
					 "{\"name\": \"Sode0\", \"base_bdev_name\": \"Base\"%s}}]",
					 base, params);
	struct sode_child_opts opts = {
		.program = beside_executable("../../../bin/sode_tgt"),
		.bdevs = bdevs,
		.exports = (const char *[]){"Sode0", NULL},
		.endpoints = g_rig.tcp ? 0 : RIG_ENDPOINTS,
		.tcp = g_rig.tcp,
	};

	assert_ok(sode_child_start(&opts, &g_rig.child));
	free(bdevs);
	write_data();
	connect_client();
}

void
street_start_on_ram(const char *params)
{
	char *both = spdk_sprintf_alloc("%s, \"cpumask\": \"[%d]\"", params, rig_last_cpu());

	street_start(STREET_RAM, g_rig.tcp ? both : params);
	free(both);
}

int
street_teardown(void **state)
{
	street_disconnect();
	free(g_world.bytes[0]);
	g_world.bytes[0] = NULL;
	return rig_teardown(state);
}

static void
await_range(const char *name, uint64_t least, uint64_t most)
{
	for (time_t start = time(NULL);; usleep(10000)) {
		uint64_t value = rig_stat(name);

		if (value >= least && value <= most) {
			return;
		}
		assert_patience(start);
	}
}

void
street_await_least(const char *name, uint64_t value)
{
	await_range(name, value, UINT64_MAX);
}

void
street_await_most(const char *name, uint64_t value)
{
	await_range(name, 0, value);
}

void
street_tally(const char *what, uint64_t number)
{
	print_message("tally %" PRIu64 " %s\n", number, what);
}
