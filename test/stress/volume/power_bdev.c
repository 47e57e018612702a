/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A RAM disk with a volatile cache, whose power can be cut. It keeps a journal of a run's writes
 * and flushes, so that one run gives a cut at any of them. Only power_tgt has it, with one reactor.
 *
 * bdev_power_create {mib}           makes "Power0".
 * bdev_power_erase                  fills it with a byte that no file may ever show.
 * bdev_power_record                 starts a journal. What the disk holds now is durable.
 * bdev_power_stop                   ends it, and returns each event as [time in ns, bytes].
 * bdev_power_cut {events, seed, [lost_flush]}
 *     leaves the disk as a cut after that many events could: of the writes since the last flush,
 *     a random subset of the 4 KiB pieces. The event `lost_flush` is taken not to have happened.
 */

#include "spdk/bdev_module.h"
#include "spdk/rpc.h"
#include "spdk/util.h"
#include "util/monotonic.h"

#define BLOCK_SIZE 512
#define ATOMIC_SIZE 4096
#define OLD_BYTE 0xff

/* A write, or a flush if `len` is 0. */
struct event {
	uint64_t time_ns;
	uint64_t address;
	uint64_t len;
	uint8_t *bytes;
};

static struct {
	struct spdk_bdev bdev;
	uint64_t capacity;
	uint8_t *bytes;
	uint8_t *before;
	bool recording;
	struct event *events;
	size_t count;
} g_disk;

struct params {
	uint64_t mib, events, seed, lost_flush;
};

static void *
require(void *memory)
{
	if (memory == NULL) {
		abort();
	}
	return memory;
}

static void
forget_events(void)
{
	while (g_disk.count > 0) {
		free(g_disk.events[--g_disk.count].bytes);
	}
}

static void
record(uint64_t address, uint64_t len)
{
	if (!g_disk.recording) {
		return;
	}
	g_disk.events = require(reallocarray(g_disk.events, spdk_align64pow2(g_disk.count + 2),
					     sizeof(*g_disk.events)));
	g_disk.events[g_disk.count++] = (struct event){
		.time_ns = sode_monotonic_ns(),
		.address = address,
		.len = len,
		.bytes = memcpy(require(malloc(len + 1)), g_disk.bytes + address, len),
	};
}

static void
transfer(struct spdk_io_channel *channel, struct spdk_bdev_io *io, bool success)
{
	uint64_t address = io->u.bdev.offset_blocks * BLOCK_SIZE;
	uint64_t len = io->u.bdev.num_blocks * BLOCK_SIZE;

	if (success && io->type == SPDK_BDEV_IO_TYPE_READ) {
		spdk_copy_buf_to_iovs(io->u.bdev.iovs, io->u.bdev.iovcnt, g_disk.bytes + address,
				      len);
	} else if (success) {
		spdk_copy_iovs_to_buf(g_disk.bytes + address, len, io->u.bdev.iovs,
				      io->u.bdev.iovcnt);
		record(address, len);
	}
	spdk_bdev_io_complete(io,
			      success ? SPDK_BDEV_IO_STATUS_SUCCESS : SPDK_BDEV_IO_STATUS_FAILED);
}

static void
submit(struct spdk_io_channel *channel, struct spdk_bdev_io *io)
{
	if (io->type == SPDK_BDEV_IO_TYPE_READ) {
		spdk_bdev_io_get_buf(io, transfer, io->u.bdev.num_blocks * BLOCK_SIZE);
	} else if (io->type == SPDK_BDEV_IO_TYPE_WRITE) {
		transfer(channel, io, true);
	} else {
		record(0, 0);
		spdk_bdev_io_complete(io, SPDK_BDEV_IO_STATUS_SUCCESS);
	}
}

/* SPDK turns the writing of zeros into ordinary writes. */
static bool
supports(void *disk, enum spdk_bdev_io_type type)
{
	return type == SPDK_BDEV_IO_TYPE_READ || type == SPDK_BDEV_IO_TYPE_WRITE ||
	       type == SPDK_BDEV_IO_TYPE_FLUSH;
}

static int
destruct(void *disk)
{
	spdk_io_device_unregister(disk, NULL);
	forget_events();
	free(g_disk.events);
	free(g_disk.before);
	free(g_disk.bytes);
	return 0;
}

static int
open_channel(void *disk, void *channel)
{
	return 0;
}

static void
close_channel(void *disk, void *channel)
{
}

static int
start_module(void)
{
	return 0;
}

static const struct spdk_bdev_fn_table g_functions = {
	.destruct = destruct,
	.submit_request = submit,
	.io_type_supported = supports,
	.get_io_channel = spdk_get_io_channel,
};

static struct spdk_bdev_module g_module = {.name = "power", .module_init = start_module};
SPDK_BDEV_MODULE_REGISTER(power, &g_module)

static void
cut(const struct params *params)
{
	unsigned short random[3] = {params->events, params->seed, params->seed >> 16};
	size_t flushed = params->events;
	/* Few, half or most of the pieces, so that a long write is sometimes all but whole. */
	double odds = (double[]){0.1, 0.5, 0.5, 0.9}[nrand48(random) % 4];

	while (flushed > 0 &&
	       (g_disk.events[flushed - 1].len > 0 || flushed - 1 == params->lost_flush)) {
		flushed--;
	}
	memcpy(g_disk.bytes, g_disk.before, g_disk.capacity);
	for (size_t i = 0; i < params->events; i++) {
		const struct event *event = &g_disk.events[i];

		for (uint64_t done = 0, part; done < event->len; done += part) {
			uint64_t address = event->address + done;

			part = spdk_min(event->len - done, ATOMIC_SIZE - address % ATOMIC_SIZE);
			if (i < flushed || erand48(random) < odds) {
				memcpy(g_disk.bytes + address, event->bytes + done, part);
			}
		}
	}
}

static bool
decode(struct spdk_jsonrpc_request *request, const struct spdk_json_val *json,
       struct params *params)
{
	static const struct spdk_json_object_decoder decoders[] = {
		{"mib", offsetof(struct params, mib), spdk_json_decode_uint64, true},
		{"events", offsetof(struct params, events), spdk_json_decode_uint64, true},
		{"seed", offsetof(struct params, seed), spdk_json_decode_uint64, true},
		{"lost_flush", offsetof(struct params, lost_flush), spdk_json_decode_uint64, true},
	};

	*params = (struct params){.lost_flush = UINT64_MAX};
	if (spdk_json_decode_object(json, decoders, SPDK_COUNTOF(decoders), params) == 0 &&
	    params->events <= g_disk.count) {
		return true;
	}
	spdk_jsonrpc_send_error_response(request, -EINVAL, "bad parameters");
	return false;
}

static void
rpc_create(struct spdk_jsonrpc_request *request, const struct spdk_json_val *json)
{
	struct params params;

	if (!decode(request, json, &params)) {
		return;
	}
	g_disk.capacity = params.mib << 20;
	g_disk.bytes = require(calloc(1, g_disk.capacity));
	g_disk.before = require(calloc(1, g_disk.capacity));
	g_disk.bdev = (struct spdk_bdev){
		.ctxt = &g_disk,
		.name = "Power0",
		.product_name = "Disk with power cuts",
		.write_cache = 1,
		.blocklen = BLOCK_SIZE,
		.blockcnt = g_disk.capacity / BLOCK_SIZE,
		.module = &g_module,
		.fn_table = &g_functions,
	};
	spdk_io_device_register(&g_disk, open_channel, close_channel, 0, "power");
	spdk_jsonrpc_send_bool_response(request, spdk_bdev_register(&g_disk.bdev) == 0);
}
SPDK_RPC_REGISTER("bdev_power_create", rpc_create, SPDK_RPC_RUNTIME)

static void
rpc_erase(struct spdk_jsonrpc_request *request, const struct spdk_json_val *json)
{
	memset(g_disk.bytes, OLD_BYTE, g_disk.capacity);
	spdk_jsonrpc_send_bool_response(request, true);
}
SPDK_RPC_REGISTER("bdev_power_erase", rpc_erase, SPDK_RPC_RUNTIME)

static void
rpc_record(struct spdk_jsonrpc_request *request, const struct spdk_json_val *json)
{
	forget_events();
	memcpy(g_disk.before, g_disk.bytes, g_disk.capacity);
	g_disk.recording = true;
	spdk_jsonrpc_send_bool_response(request, true);
}
SPDK_RPC_REGISTER("bdev_power_record", rpc_record, SPDK_RPC_RUNTIME)

static void
rpc_stop(struct spdk_jsonrpc_request *request, const struct spdk_json_val *json)
{
	struct spdk_json_write_ctx *w = spdk_jsonrpc_begin_result(request);

	g_disk.recording = false;
	spdk_json_write_array_begin(w);
	for (size_t i = 0; i < g_disk.count; i++) {
		spdk_json_write_array_begin(w);
		spdk_json_write_uint64(w, g_disk.events[i].time_ns);
		spdk_json_write_uint64(w, g_disk.events[i].len);
		spdk_json_write_array_end(w);
	}
	spdk_json_write_array_end(w);
	spdk_jsonrpc_end_result(request, w);
}
SPDK_RPC_REGISTER("bdev_power_stop", rpc_stop, SPDK_RPC_RUNTIME)

static void
rpc_cut(struct spdk_jsonrpc_request *request, const struct spdk_json_val *json)
{
	struct params params;

	if (decode(request, json, &params)) {
		cut(&params);
		spdk_jsonrpc_send_bool_response(request, true);
	}
}
SPDK_RPC_REGISTER("bdev_power_cut", rpc_cut, SPDK_RPC_RUNTIME)
