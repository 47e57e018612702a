/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/neighbours/raw.h"

#include "spdk/util.h"
#include "util/error.h"

static void
completed(void *arg, const struct spdk_nvme_cpl *cpl)
{
	struct raw_command *command = arg;

	command->pending = false;
	command->status = cpl->status.sct == SPDK_NVME_SCT_VENDOR_SPECIFIC ? cpl->status.sc
			  : spdk_nvme_cpl_is_error(cpl)			   ? -EIO
									   : 0;
}

int
raw_send(struct bench_plain *link, uint32_t pair, struct raw_command *command)
{
	struct spdk_nvme_cmd cmd;

	command->wire.nsid = spdk_nvme_ns_get_id(link->ns);
	command->wire.blocks = command->len > 0 ? (command->len - 1) / BENCH_BLOCK_SIZE : 0;
	memcpy(&cmd, &command->wire, sizeof(cmd));
	if (spdk_nvme_ctrlr_cmd_io_raw(link->ctrlr, link->qpairs[pair], &cmd,
				       command->len > 0 ? command->data : NULL, command->len,
				       completed, command) != 0) {
		return sode_fail(-ENOTCONN, "the raw client cannot send a command");
	}
	command->pending = true;
	return 0;
}

int
raw_poll(struct bench_plain *link)
{
	int first = bench_plain_poll(link, 0), second = bench_plain_poll(link, 1);

	return first < 0 || second < 0 ? sode_fail(-ENOTCONN, "the raw client has lost its target")
				       : first + second;
}

static int
send_and_wait(struct bench_plain *link, struct raw_command *command)
{
	int rc = raw_send(link, 0, command);

	while (rc >= 0 && command->pending) {
		if ((rc = raw_poll(link)) == 0) {
			usleep(50);
		}
	}
	return rc < 0 ? rc : command->status;
}

int
raw_call(struct bench_plain *link, struct sode_wire_cmd wire, const void *message, uint32_t len,
	 void *reply, uint32_t reply_len)
{
	struct raw_command command = {.data = spdk_dma_zmalloc(RAW_MAX_DATA, 4096, NULL)};
	int rc = command.data != NULL ? 0 : sode_fail_nomem();

	wire.version = SODE_WIRE_VERSION;
	if (len > 0) {
		arc4random_buf(&wire.tag, sizeof(wire.tag));
		wire.message_len = len;
	}
	for (uint32_t at = 0; rc == 0 && at < len; at += RAW_MAX_DATA) {
		command.wire = wire;
		command.wire.opcode = SODE_OP_PUT;
		command.wire.offset = at;
		command.wire.length = spdk_min(len - at, RAW_MAX_DATA);
		command.len = SPDK_ALIGN_CEIL(command.wire.length, BENCH_BLOCK_SIZE);
		memcpy(command.data, (const uint8_t *)message + at, command.wire.length);
		rc = send_and_wait(link, &command);
	}
	command.wire = wire;
	command.len = SPDK_ALIGN_CEIL(reply_len, BENCH_BLOCK_SIZE);
	if (rc == 0 && (rc = send_and_wait(link, &command)) == 0) {
		sode_wire_append(reply, command.data, reply_len);
	}
	spdk_dma_free(command.data);
	return rc;
}

uint32_t
raw_bytecode(uint8_t *out, const struct bpf_insn *insns, uint32_t count, uint64_t salt)
{
	struct sode_bytecode_header header = {
		.magic = SODE_BYTECODE_MAGIC,
		.version = SODE_BYTECODE_VERSION,
		.insn_count = count,
		.data_size = sizeof(salt),
		.image_size = sizeof(salt),
	};
	uint8_t *end = sode_wire_append(out, &header, sizeof(header));

	end = sode_wire_append(end, insns, count * sizeof(insns[0]));
	return (uint32_t)(sode_wire_append(end, &salt, sizeof(salt)) - out);
}

int
raw_load_program(struct bench_plain *link, const void *bytecode, uint32_t len, uint64_t *id)
{
	struct sode_wire_verdict verdict = {};
	uint8_t digest[SODE_DIGEST_SIZE];
	int rc = raw_call(link, (struct sode_wire_cmd){.opcode = SODE_OP_LOAD_PROGRAM}, bytecode,
			  len, &verdict, sizeof(verdict));

	*id = sode_wire_program_id(bytecode, len, digest);
	if (rc != 0 || verdict.error != 0) {
		return sode_fail(-ENOEXEC, "the raw client's program got status %d: %.400s", rc,
				 verdict.text);
	}
	return 0;
}

int
raw_load_map(struct bench_plain *link, uint64_t id, uint64_t size)
{
	const struct {
		struct sode_wire_map header;
		struct sode_extent extent;
	} map = {.header = {.id = id, .size = size}};
	int rc = raw_call(link, (struct sode_wire_cmd){.opcode = SODE_OP_LOAD_MAP}, &map,
			  sizeof(map), NULL, 0);

	return rc == 0 ? 0 : sode_fail(-EPROTO, "the raw client's map got status %d", rc);
}
