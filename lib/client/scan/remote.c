/* SPDX-License-Identifier: BSD-3-Clause */

/* A chunk on the device: its command, its reply, and loading what the device turns out to lack. */

#include "client/conn.h"
#include "client/queue.h"
#include "client/scan/scanner.h"
#include "client/transfer.h"
#include "spdk/util.h"

/* Small buffers that chunks leave to fetches, and to chains. */
#define SPARE_BUFFERS 2

static uint64_t
map_id(const struct sode_pass *pass)
{
	return pass->scan.file->scope + pass->map->version;
}

void
sode_remote_prepare_drop(struct sode_transfer *transfer, uint64_t id)
{
	sode_transfer_command(
		transfer, &(struct sode_wire_cmd){.opcode = SODE_OP_DROP, .ticket = id}, NULL, 0);
}

/* TCP sends all that is asked for. What does not fit a small buffer has to be fetched anyway. */
static uint32_t
predict_reply(struct sode_pass *pass, const struct sode_part *part)
{
	const struct sode_conn *conn = pass->scanner->queue->conn;
	const struct sode_chunk_spec *spec = &part->chunk.spec;
	double ratio = sode_balance_find(&pass->scanner->balance, &pass->view)->ratio;
	uint32_t likely = (uint32_t)spdk_min(ratio * spec->length * 9 / 8, spec->capacity);
	uint32_t least = sizeof(part->reply) + sizeof(struct sode_failure);
	uint32_t len = SPDK_ALIGN_CEIL(least + likely, conn->span_unit);

	return len <= spdk_min(sizeof(part->bytes), conn->max_span)
		       ? len
		       : SPDK_ALIGN_CEIL(least, conn->span_unit);
}

static uint8_t *
encode(const struct sode_pass *pass, const struct sode_part *part, uint8_t *out)
{
	const struct sode_scan *scan = &pass->scan;
	bool writes = sode_pass_writes(pass);
	struct sode_wire_scan header = {
		.program = scan->program->id,
		.map = writes ? 0 : map_id(pass),
		.scan = pass->id,
		.spec = part->chunk.spec,
		.flags = (writes ? SODE_WIRE_SCAN_INPUT : 0) |
			 (sode_pass_keeps_outputs(pass) ? SODE_WIRE_SCAN_KEEP : 0) |
			 (sode_code_is_optimised(part->chunk.code) ? SODE_WIRE_SCAN_HOT : 0),
	};

	/* The device's time for it includes its wait behind those that are ahead. */
	header.spec.timeout_ms =
		spdk_min(scan->timeout_ms * pass->scanner->commands, SODE_MAX_TIMEOUT_MS);
	out = sode_wire_append(out, &header, sizeof(header));
	out = sode_wire_append(out, scan->params, scan->params_len);
	return writes ? sode_wire_append(out, (const uint8_t *)scan->input + part->range.offset,
					 header.spec.length)
		      : out;
}

void
sode_remote_give_up_turn(struct sode_pass *pass)
{
	if (pass->scanner->next_sender == pass) {
		pass->scanner->next_sender = NULL;
	}
}

/* The pass that has waited longest goes first, or each would keep the commands that it has. */
static bool
take_turn(struct sode_pass *pass)
{
	struct sode_scanner *scanner = pass->scanner;
	uint32_t most =
		spdk_min(scanner->queue->link.small_buffers - SPARE_BUFFERS, SODE_MAX_SCAN_DEPTH);

	if (scanner->next_sender == NULL || pass->last_send < scanner->next_sender->last_send) {
		scanner->next_sender = pass;
	}
	if (scanner->next_sender != pass || scanner->commands >= most) {
		return false;
	}
	scanner->next_sender = NULL;
	pass->last_send = ++scanner->sends;
	return true;
}

static bool
send_chunk(struct sode_pass *pass, struct sode_part *part)
{
	struct sode_scanner *scanner = pass->scanner;
	struct sode_link *link = &scanner->queue->link;
	size_t size = sizeof(struct sode_wire_scan) + pass->scan.params_len +
		      (sode_pass_writes(pass) ? part->chunk.spec.length : 0);

	if (pass->loading != SODE_LOADING_NOTHING || !take_turn(pass)) {
		return false;
	}
	part->area = sode_area_get(&scanner->areas, size);
	if (part->area == NULL) {
		sode_part_finish(pass, part, -ENOMEM);
		return true;
	}
	part->state = SODE_PART_SENT;
	part->loads = pass->loads;
	scanner->commands++;
	sode_transfer_command(&part->transfer, &(struct sode_wire_cmd){.opcode = SODE_OP_SCAN},
			      part->bytes, predict_reply(pass, part));
	sode_transfer_add_message(
		&part->transfer, link, part->area->base,
		(uint32_t)(encode(pass, part, part->area->base) - part->area->base));
	sode_link_begin(link, &part->transfer);
	return true;
}

static void
fetch(struct sode_pass *pass, struct sode_part *part)
{
	struct sode_scanner *scanner = pass->scanner;
	struct sode_wire_cmd wire = {.opcode = SODE_OP_FETCH,
				     .ticket = part->reply.header.ticket,
				     .offset = sizeof(part->reply) + part->at_hand};

	part->area = sode_area_get(&scanner->areas, part->chunk.output_len);
	if (part->area == NULL) {
		sode_part_finish(pass, part, -ENOMEM);
		return;
	}
	part->output = memcpy(part->area->base, part->output, part->at_hand);
	part->state = SODE_PART_FETCHING;
	sode_transfer_range(&part->transfer, &wire, part->area->base + part->at_hand,
			    part->chunk.output_len - part->at_hand);
	sode_link_begin(&scanner->queue->link, &part->transfer);
}

static void
take_report(struct sode_pass *pass, struct sode_part *part)
{
	const struct sode_wire_scan_reply *reply = &part->reply;
	struct sode_scanner *scanner = pass->scanner;

	part->chunk.fuel_used = reply->report.fuel_used;
	part->compute_ns = reply->report.compute_ns;
	part->optimised = reply->report.flags & SODE_REPORT_OPTIMISED;
	pass->scan.lag_ns += reply->header.report.lag_ns;
	sode_counter_add(&scanner->queue->lag_ns, reply->header.report.lag_ns);
	sode_balance_hear_device(&scanner->balance, sode_part_view(pass, part),
				 part->chunk.spec.capacity, part->chunk.output_len, &reply->report);
	/* Otherwise the side that got hot first would look the quicker for ever. */
	if (part->optimised && pass->view.policy != SODE_SCAN_DEVICE) {
		sode_code_optimise(pass->scan.program->code);
	}
}

static void
take_reply(struct sode_pass *pass, struct sode_part *part)
{
	const struct sode_wire_reply *header = &part->reply.header;
	struct sode_chunk *chunk = &part->chunk;
	uint32_t received = part->transfer.last.len;

	sode_area_put(&pass->scanner->areas, &part->area);
	pass->scan.bytes_moved += part->transfer.len + received;
	part->output = part->bytes + sizeof(part->reply);
	if (!sode_wire_check_scan_reply(&chunk->spec, &part->reply, received)) {
		sode_part_finish(pass, part, -EPROTO);
		return;
	}
	if (header->kind == SODE_REPLY_FAILED) {
		memcpy(&chunk->failure, part->output, sizeof(chunk->failure));
		/* Only the host knows whether the scan as a whole has stopped moving. */
		if (chunk->failure.cause == SODE_CAUSE_DEADLINE) {
			chunk->failure.cause = 0;
			sode_part_assign(pass, part, SODE_SIDE_DEVICE);
		} else {
			sode_part_finish(pass, part, chunk->failure.cause != 0 ? 0 : -EPROTO);
		}
		return;
	}
	chunk->output_len = header->len - sizeof(part->reply);
	part->at_hand = spdk_min(header->len, received) - sizeof(part->reply);
	take_report(pass, part);
	if (part->at_hand < chunk->output_len && !sode_pass_keeps_outputs(pass)) {
		fetch(pass, part);
	} else {
		sode_part_finish(pass, part, 0);
	}
}

static void
start_load(struct sode_pass *pass, enum sode_load_state what)
{
	struct sode_queue *queue = pass->scanner->queue;
	const struct sode_program *program = pass->scan.program;
	bool is_map = what == SODE_LOADING_MAP;
	uint8_t *message, *end;

	pass->load_area = sode_area_get(&pass->scanner->areas, SODE_MAX_MESSAGE);
	if (pass->load_area == NULL) {
		sode_pass_end(pass, sode_fail_nomem());
		return;
	}
	message = pass->load_area->base;
	if (is_map) {
		end = sode_wire_encode_map(message, pass->map, map_id(pass), pass->epoch);
		sode_transfer_command(&pass->load,
				      &(struct sode_wire_cmd){.opcode = SODE_OP_LOAD_MAP}, NULL, 0);
	} else {
		size_t len;
		const void *bytecode = sode_object_bytecode(program->object, &len);

		end = sode_wire_append(message, bytecode, len);
		sode_program_prepare_upload(&pass->load, (struct sode_wire_verdict *)message);
	}
	sode_tally_add(sode_sheet_tally(&queue->sheet, program->account->key),
		       is_map ? SODE_FIGURE_MAP_MISSES : SODE_FIGURE_PROGRAM_MISSES, 1);
	pass->loading = what;
	sode_remote_give_up_turn(pass);
	sode_transfer_add_message(&pass->load, &queue->link, message, (uint32_t)(end - message));
	sode_link_begin(&queue->link, &pass->load);
}

/* The device holds only caches, so these failures heal. The timeout bounds how often. */
static void
heal(struct sode_pass *pass, struct sode_part *part)
{
	int status = part->transfer.status;
	bool lacks_map = status == SODE_STATUS_NO_MAP && pass->map != NULL;

	if (status == SODE_STATUS_NO_PROGRAM || lacks_map) {
		if (pass->loading == SODE_LOADING_NOTHING && part->loads == pass->loads) {
			start_load(pass, lacks_map ? SODE_LOADING_MAP : SODE_LOADING_PROGRAM);
		}
	} else if (status == SODE_STATUS_PUSHDOWN_OFF) {
		pass->view.policy = SODE_SCAN_HOST;
		sode_remote_give_up_turn(pass);
	} else if (status != SODE_STATUS_EXPIRED && !sode_pass_may_resume(pass, &part->transfer)) {
		sode_part_finish(pass, part, -EIO);
		return;
	}
	sode_part_assign(pass, part, SODE_SIDE_DEVICE);
}

bool
sode_remote_advance(struct sode_pass *pass, struct sode_part *part)
{
	if (part->state == SODE_PART_UNSENT) {
		int rc = sode_pass_narrow(pass);

		if (rc != 0) {
			sode_pass_end(pass, rc);
			return true;
		}
		if (pass->view.policy != SODE_SCAN_HOST) {
			return send_chunk(pass, part);
		}
		sode_part_assign(pass, part, SODE_SIDE_HOST);
	} else if (part->transfer.status != 0) {
		heal(pass, part);
	} else if (part->state == SODE_PART_SENT) {
		take_reply(pass, part);
	} else {
		pass->scan.bytes_moved += part->transfer.len;
		part->at_hand = part->chunk.output_len;
		sode_part_finish(pass, part, 0);
	}
	return true;
}

static int
judge_load(struct sode_pass *pass)
{
	const struct sode_transfer *load = &pass->load;
	int rc;

	if (load->status == SODE_STATUS_EXPIRED || sode_pass_may_resume(pass, load)) {
		return 0;
	}
	if (load->status != 0 && pass->scan.file->fd != NULL) {
		return sode_pass_keep_on_host(pass);
	}
	if (load->status != 0 || pass->loading == SODE_LOADING_MAP) {
		return sode_transfer_error(load, pass->scanner->queue->conn);
	}
	rc = sode_program_check_verdict(pass->scan.program, (const void *)pass->load_area->base);
	if (rc == -ENOSYS &&
	    (pass->view.policy != SODE_SCAN_DEVICE || pass->scan.file->fd != NULL)) {
		/* The target's operator has withdrawn the program since it was loaded. */
		pass->view.policy = SODE_SCAN_HOST;
		return 0;
	}
	return rc;
}

bool
sode_remote_advance_load(struct sode_pass *pass)
{
	int rc;

	if (pass->loading == SODE_LOADING_NOTHING || pass->load.pending > 0) {
		return false;
	}
	rc = judge_load(pass);
	pass->loading = SODE_LOADING_NOTHING;
	pass->loads++;
	sode_area_put(&pass->scanner->areas, &pass->load_area);
	if (rc != 0) {
		sode_pass_end(pass, rc);
	}
	return true;
}
