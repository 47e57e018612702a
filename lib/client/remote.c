/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/conn.h"
#include "client/env.h"
#include "client/queue.h"
#include "client/transfer.h"
#include "spdk/util.h"

/* Room for the records of about a hundred hops. */
#define TRACE_HINT (16U << 10)

/* TCP sends all that is asked for, and a reply that is longer costs another round trip. */
static uint32_t
predict_reply(const struct sode_op *op)
{
	const struct sode_chain_spec *spec = &op->chain.spec;
	const struct sode_program *program = op->request.program;
	uint32_t body = spdk_max(spec->result_len, (uint32_t)sizeof(struct sode_failure));
	uint32_t blocks = spec->trail_size - op->request.trail_len + spec->data_size;
	uint64_t likely = op->request.trail_hint > op->request.trail_len
				  ? spdk_min(op->request.trail_hint - op->request.trail_len,
					     spec->trail_size) +
					    spec->data_size
				  : program->blocks_hint;

	body = spdk_max(body, program->state_hint) + spdk_min(blocks, likely);
	body += spec->trace != SODE_TRACING_NONE ? TRACE_HINT : 0;
	return spdk_min((uint32_t)sizeof(struct sode_wire_reply) + body, op->queue->conn->max_span);
}

/* Rises at once and falls slowly, since asking for too little costs more than for too much. */
static void
learn(atomic_uint *hint, uint32_t seen)
{
	uint32_t old = atomic_load_explicit(hint, memory_order_relaxed);
	uint32_t next = seen > old ? seen + seen / 8 : old - (old - seen + 63) / 64;

	if (next != old) {
		atomic_store_explicit(hint, next, memory_order_relaxed);
	}
}

static uint64_t
map_id(const struct sode_op *op, uint32_t file)
{
	return op->request.files[file]->scope + op->chain.maps[file]->version;
}

static bool
fits_inline(const struct sode_op *op)
{
	const struct sode_request *request = &op->request;
	struct sode_chain_spec spec = sode_wire_inline_spec(request->result_len);

	return !sode_op_has_begun(op) && request->input_len <= sizeof(uint64_t) &&
	       request->offset < SODE_INLINE_MAX_OFFSET && request->length <= SODE_PAGE_SIZE &&
	       memcmp(&spec, &op->chain.spec, sizeof(spec)) == 0;
}

static uint32_t
encode_run(struct sode_op *op)
{
	const struct sode_request *request = &op->request;
	struct sode_wire_run header = {.program = request->program->id, .spec = op->chain.spec};
	struct sode_trail_entry first = {.offset = request->offset, .length = request->length};
	uint8_t *end = op->message + sizeof(header);

	if (sode_op_has_begun(op)) {
		uint64_t now = spdk_min(spdk_get_ticks(), op->deadline);

		header.spec.timeout_ms = spdk_min(header.spec.timeout_ms,
						  (op->deadline - now) / sode_ticks_from_ms(1) + 1);
	}
	header.spec.timeout_ms = spdk_min(header.spec.timeout_ms, SODE_MAX_TIMEOUT_MS);
	memcpy(op->message, &header, sizeof(header));
	for (uint32_t i = 0; i < op->map_count; i++) {
		uint64_t id = map_id(op, i);

		end = sode_wire_append(end, &id, sizeof(id));
	}
	end = sode_op_has_begun(op) ? sode_wire_encode_state(end, &op->chain, false)
				    : sode_wire_encode_start(end, op->chain.code, &first,
							     request->input, request->input_len);
	return (uint32_t)(end - op->message);
}

void
sode_remote_run(struct sode_op *op)
{
	const struct sode_request *request = &op->request;
	bool is_inline = fits_inline(op);
	struct sode_wire_cmd wire = {
		.opcode = is_inline ? SODE_OP_RUN_INLINE : SODE_OP_RUN,
		.policy = request->placement != NULL ? (uint8_t)(op->policy + 1) : 0,
		.report = op->report,
	};

	if (is_inline) {
		wire.program = request->program->id;
		wire.map = map_id(op, 0);
		wire.packed = (struct sode_wire_inline){.offset = request->offset,
							.length = request->length - 1,
							.result_len = request->result_len};
		sode_wire_append((uint8_t *)&wire.input, request->input, request->input_len);
	}
	/* The link would round it up anyway, and the device fills what it is given. */
	op->reply_len = SPDK_ALIGN_CEIL(predict_reply(op), op->queue->conn->span_unit);
	sode_transfer_command(&op->transfer, &wire, op->message, op->reply_len);
	if (!is_inline) {
		sode_transfer_add_message(&op->transfer, &op->queue->link, op->message,
					  encode_run(op));
	}
	sode_op_transfer(op, SODE_OP_STATE_RUNNING);
}

void
sode_remote_fetch(struct sode_op *op)
{
	const struct sode_wire_reply *reply = (const struct sode_wire_reply *)op->message;
	struct sode_wire_cmd wire = {
		.opcode = SODE_OP_FETCH,
		.ticket = reply->ticket,
		.offset = op->reply_len,
	};

	op->reply_len = reply->len;
	sode_transfer_range(&op->transfer, &wire, op->message + wire.offset,
			    op->reply_len - wire.offset);
	sode_op_transfer(op, SODE_OP_STATE_FETCHING);
}

void
sode_remote_load_program(struct sode_op *op)
{
	size_t len;
	const void *bytecode = sode_object_bytecode(op->request.program->object, &len);

	/* Copied, since the user may free the program once the op has been abandoned. */
	memcpy(op->message, bytecode, len);
	sode_program_prepare_upload(&op->transfer, (struct sode_wire_verdict *)op->message);
	sode_transfer_add_message(&op->transfer, &op->queue->link, op->message, (uint32_t)len);
	sode_op_transfer(op, SODE_OP_STATE_LOADING_PROGRAM);
}

int
sode_remote_load_map(struct sode_op *op)
{
	uint32_t file = (uint32_t)__builtin_ctz(op->missing_maps);
	const struct sode_extent_map *map = op->chain.maps[file];
	uint8_t *end;

	if (map->count > SODE_MAX_EXTENTS) {
		return sode_file_fail_extents(op->request.files[file], map);
	}
	op->missing_maps &= op->missing_maps - 1;
	end = sode_wire_encode_map(op->message, map, map_id(op, file), op->epochs[file]);
	sode_transfer_command(&op->transfer, &(struct sode_wire_cmd){.opcode = SODE_OP_LOAD_MAP},
			      NULL, 0);
	sode_transfer_add_message(&op->transfer, &op->queue->link, op->message,
				  (uint32_t)(end - op->message));
	sode_op_transfer(op, SODE_OP_STATE_LOADING_MAP);
	return 0;
}

bool
sode_remote_parse(struct sode_op *op, struct sode_reply *reply)
{
	const struct sode_wire_reply *header = &reply->header;
	struct sode_program *program = op->request.program;

	if (!sode_wire_decode_reply(&op->chain.spec, op->request.trail_len, op->message,
				    op->reply_len, reply)) {
		return false;
	}
	if (header->trail_len + header->data_len > 0) {
		learn(&program->blocks_hint, header->trail_len + header->data_len);
	}
	learn(&program->state_hint,
	      header->kind == SODE_REPLY_OFFLOAD ? (uint32_t)reply->body.left : 0);
	return true;
}
