/* SPDX-License-Identifier: BSD-3-Clause */

#include "scans.h"

#define EXTENTS 5

const char *const g_scan_placements[5] = {"device", "host", "auto", "idle", "periodic"};

uint8_t *g_data;
struct sode_file *g_data_file;
struct sode_program *g_churn;

void
scans_load(void)
{
	g_data = malloc(SCAN_DATA_SIZE);
	assert_non_null(g_data);
	arc4random_buf(g_data, SCAN_DATA_SIZE);
	g_churn = rig_load_scan("churn");
}

void
scans_unload(void)
{
	sode_program_free(g_churn);
	free(g_data);
}

void
scans_setup(void)
{
	struct sode_file *wedge = rig_create("wedge", "", 0);
	size_t piece = SCAN_DATA_SIZE / EXTENTS + 1;

	scans_load();
	g_data_file = rig_create("data", "", 0);
	for (size_t at = 0; at < SCAN_DATA_SIZE; at += piece) {
		rig_write(g_data_file, g_data + at, spdk_min(piece, SCAN_DATA_SIZE - at), at);
		rig_write(wedge, g_data, RIG_CLUSTER, sode_file_size(wedge));
	}
	sode_close(wedge);
}

int
scans_teardown(void **state)
{
	scans_unload();
	sode_close(g_data_file);
	return rig_teardown(state);
}

struct sode_scan
churn_read(const struct churn_params *params, uint32_t chunk_size, const char *placement)
{
	return (struct sode_scan){
		.size = sizeof(struct sode_scan),
		.program = g_churn,
		.file = g_data_file,
		.length = SCAN_DATA_SIZE,
		.params = params,
		.params_len = sizeof(*params),
		.chunk_size = chunk_size,
		.capacity = sizeof(struct churn_receipt) + params->body,
		.placement = placement,
	};
}

struct sode_scan
churn_write(struct sode_file *file, const struct churn_params *params, uint32_t chunk_size,
	    const char *placement)
{
	struct sode_scan scan = churn_read(params, chunk_size, placement);

	scan.file = file;
	scan.flags = SODE_SCAN_WRITE;
	scan.input = g_data;
	return scan;
}

uint8_t *
churn_model(const struct sode_scan *scan, size_t *len)
{
	const struct churn_params *params = scan->params;
	const uint8_t *input = scan->input != NULL ? scan->input : g_data + scan->offset;
	uint32_t chunk_size = scan->chunk_size != 0 ? scan->chunk_size : 1U << 20;
	uint8_t *output =
		calloc(scan->length / chunk_size + 1, sizeof(struct churn_receipt) + params->body);

	assert_non_null(output);
	*len = 0;
	for (uint64_t at = 0; at < scan->length; at += chunk_size) {
		uint64_t length = spdk_min(scan->length - at, chunk_size);
		struct churn_receipt receipt = {scan->offset + at, length,
						at + length == scan->length, 0, 0};

		*len += churn_chunk(output + *len, input + at, receipt, params);
	}
	return output;
}

void
check_read(struct sode_scan *scan)
{
	size_t len;
	uint8_t *expected = churn_model(scan, &len);

	scan->output = malloc(len + 1);
	scan->output_size = len;
	assert_ok(sode_scan(scan));
	assert_int_equal(scan->output_len, len);
	assert_int_equal(memcmp(scan->output, expected, len), 0);
	free(scan->output);
	free(expected);
	scan->output = NULL;
	scan->output_size = 0;
}
