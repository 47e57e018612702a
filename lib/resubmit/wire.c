/* SPDX-License-Identifier: BSD-3-Clause */

#include "resubmit/wire.h"

#include <openssl/sha.h>
#include <string.h>

#include "resubmit/pull.h"

/* Patches start and end on multiples of this, except at the end of the arena. */
#define LINE 64U

_Static_assert(SODE_CHAIN_ARENA_SIZE + SODE_MAX_TRAIL + 4096 <= SODE_MAX_MESSAGE, "a chain fits");
_Static_assert(SODE_MAX_EXTENTS * sizeof(struct sode_extent) < SODE_MAX_MESSAGE, "a map fits");
_Static_assert(SODE_MAX_BYTECODE <= SODE_MAX_MESSAGE, "a program fits");

uint64_t
sode_wire_program_id(const void *bytecode, size_t len, uint8_t digest[SODE_DIGEST_SIZE])
{
	uint64_t id;

	SHA256(bytecode, len, digest);
	memcpy(&id, digest, sizeof(id));
	return id;
}

uint8_t *
sode_wire_append(uint8_t *out, const void *bytes, size_t len)
{
	return len > 0 ? mempcpy(out, bytes, len) : out;
}

bool
sode_wire_take(struct sode_wire_reader *reader, void *out, size_t len)
{
	if (len > reader->left) {
		return false;
	}
	sode_wire_append(out, reader->next, len);
	reader->next += len;
	reader->left -= len;
	return true;
}

uint8_t *
sode_wire_encode_map(uint8_t *out, const struct sode_extent_map *map, uint64_t id, uint64_t epoch)
{
	struct sode_wire_map header = {
		.id = id, .epoch = epoch ?: map->zone_epoch, .size = map->size};

	out = sode_wire_append(out, &header, sizeof(header));
	return sode_wire_append(out, map->extents, map->count * sizeof(map->extents[0]));
}

enum sode_status
sode_wire_decode_map(const uint8_t *in, size_t len, uint64_t capacity, struct sode_wire_map *header,
		     struct sode_extent_map **map)
{
	struct sode_wire_reader reader = {in, len};
	struct sode_extent_map *decoded;

	if (!sode_wire_take(&reader, header, sizeof(*header)) ||
	    reader.left % sizeof(struct sode_extent) != 0 ||
	    reader.left / sizeof(struct sode_extent) > SODE_MAX_EXTENTS) {
		return SODE_STATUS_MALFORMED;
	}
	decoded = sode_extent_map_alloc((uint32_t)(reader.left / sizeof(struct sode_extent)));
	if (decoded == NULL) {
		return SODE_STATUS_NO_MEMORY;
	}
	decoded->size = header->size;
	sode_wire_take(&reader, decoded->extents, reader.left);
	if (!sode_extent_map_is_valid(decoded, capacity)) {
		sode_extent_map_put(decoded);
		return SODE_STATUS_MALFORMED;
	}
	*map = decoded;
	return SODE_STATUS_OK;
}

static uint8_t *
encode_patch(uint8_t *out, uint32_t at, const void *bytes, uint32_t len)
{
	struct sode_wire_patch patch = {.at = at, .len = len};

	if (len == 0) {
		return out;
	}
	return sode_wire_append(sode_wire_append(out, &patch, sizeof(patch)), bytes, len);
}

uint8_t *
sode_wire_encode_start(uint8_t *out, const struct sode_code *code,
		       const struct sode_trail_entry *read, const void *input, uint32_t input_len)
{
	struct sode_wire_state state = {.scratch_at = sode_code_layout(code)->prefix_size,
					.read_count = 1};

	out = sode_wire_append(out, &state, sizeof(state));
	out = sode_wire_append(out, read, sizeof(*read));
	return encode_patch(out, state.scratch_at, input, input_len);
}

/* The arena is zeros past its size, so the last line can be compared whole. */
static bool
line_is_fresh(const uint8_t *arena, uint32_t at, const struct sode_code_layout *layout)
{
	static const uint8_t zeros[LINE];
	uint32_t in_image = at - SODE_CONTEXT_SIZE;
	uint32_t len;

	if (in_image >= layout->image_size) {
		return memcmp(arena + at, zeros, LINE) == 0;
	}
	len = layout->image_size - in_image < LINE ? layout->image_size - in_image : LINE;
	return memcmp(arena + at, (const uint8_t *)layout->image + in_image, len) == 0 &&
	       memcmp(arena + at + len, zeros, LINE - len) == 0;
}

uint8_t *
sode_wire_encode_state(uint8_t *out, struct sode_chain *chain, bool filled)
{
	const struct sode_code_layout *layout = sode_code_layout(chain->code);
	uint32_t size = sode_chain_arena_size(chain);
	/* The context is rewritten before each hop, so it stays behind. */
	uint32_t start = SODE_CONTEXT_SIZE;
	struct sode_wire_state state = {
		.hop = chain->hop,
		.trail_len = chain->trail_len,
		.scratch_at = chain->scratch_at,
		.read_count = chain->read_count,
	};

	if (!filled) {
		memset(sode_chain_data(chain), 0, chain->data_len);
	}
	out = sode_wire_append(out, &state, sizeof(state));
	out = sode_wire_append(out, chain->reads, chain->read_count * sizeof(chain->reads[0]));
	if (chain->spec.pull) {
		out = sode_wire_append(out, &chain->pull, sizeof(chain->pull));
		out = sode_wire_append(out, &chain->read_at, sizeof(chain->read_at));
	}
	for (uint32_t at = start; at < size; at += LINE) {
		if (line_is_fresh(chain->arena, at, layout)) {
			out = encode_patch(out, start, chain->arena + start, at - start);
			start = at + LINE;
		}
	}
	return start < size ? encode_patch(out, start, chain->arena + start, size - start) : out;
}

static bool
decode_pull(struct sode_chain *chain, struct sode_wire_reader *reader, uint32_t read_count)
{
	return sode_wire_take(reader, &chain->pull, sizeof(chain->pull)) &&
	       sode_wire_take(reader, &chain->read_at, sizeof(chain->read_at)) &&
	       sode_pull_can_resume(chain, read_count);
}

bool
sode_wire_decode_state(struct sode_chain *chain, const uint8_t *in, size_t len,
		       enum sode_step *step)
{
	struct sode_wire_reader reader = {in, len};
	struct sode_wire_state state;
	struct sode_wire_patch patch;
	uint32_t size;

	if (!sode_wire_take(&reader, &state, sizeof(state)) ||
	    state.scratch_at != chain->scratch_at || state.trail_len > chain->spec.trail_size ||
	    state.read_count > SODE_MAX_READS ||
	    !sode_wire_take(&reader, chain->reads, state.read_count * sizeof(chain->reads[0])) ||
	    !(chain->spec.pull ? decode_pull(chain, &reader, state.read_count)
			       : state.read_count > 0)) {
		return false;
	}
	for (uint32_t i = 0; i < state.read_count; i++) {
		if (chain->reads[i].length == 0) {
			return false;
		}
	}
	chain->hop = state.hop;
	chain->trail_len = state.trail_len;
	*step = sode_chain_plan(chain, state.read_count);
	if (*step == SODE_STEP_FAILED) {
		return true;
	}

	size = sode_chain_arena_size(chain);
	while (reader.left > 0) {
		if (!sode_wire_take(&reader, &patch, sizeof(patch)) || patch.at > size ||
		    patch.len > size - patch.at ||
		    !sode_wire_take(&reader, chain->arena + patch.at, patch.len)) {
			return false;
		}
	}
	return true;
}

bool
sode_wire_decode_run(const struct sode_wire_cmd *cmd, const uint8_t *in, size_t len,
		     struct sode_decoded_run *run)
{
	const struct sode_chain_spec *spec = &run->header.spec;

	if (cmd->opcode == SODE_OP_RUN_INLINE) {
		run->header.program = cmd->program;
		run->header.spec = sode_wire_inline_spec(cmd->packed.result_len);
		run->maps[0] = cmd->map;
		run->state = (struct sode_wire_reader){};
		return spec->result_len <= spec->scratch_size;
	}
	run->state = (struct sode_wire_reader){in, len};
	return sode_wire_take(&run->state, &run->header, sizeof(run->header)) &&
	       sode_chain_spec_check(spec) == 0 && spec->reserved[0] == 0 &&
	       (!spec->pull || sode_pull_spec_is_valid(spec)) &&
	       sode_wire_take(&run->state, run->maps, spec->file_count * sizeof(run->maps[0]));
}

/* Like sode_wire_take(), but it leaves the bytes where they are. */
static bool
take_in_place(struct sode_wire_reader *reader, const uint8_t **bytes, size_t len)
{
	if (len > reader->left) {
		return false;
	}
	*bytes = reader->next;
	reader->next += len;
	reader->left -= len;
	return true;
}

/* Applications step through a trail by its lengths, and index their files by its entries. */
static bool
is_trail(const uint8_t *trail, uint32_t len, uint32_t file_count)
{
	struct sode_wire_reader reader = {trail, len};
	struct sode_trail_entry entry;
	const uint8_t *bytes;

	while (reader.left > 0) {
		if (!sode_wire_take(&reader, &entry, sizeof(entry)) || entry.file >= file_count ||
		    !take_in_place(&reader, &bytes,
				   SODE_TRAIL_ENTRY_SIZE(entry.length) - sizeof(entry))) {
			return false;
		}
	}
	return true;
}

bool
sode_wire_decode_reply(const struct sode_chain_spec *spec, uint32_t trail_len, const uint8_t *in,
		       size_t len, struct sode_reply *reply)
{
	const struct sode_wire_reply *header = &reply->header;

	reply->body = (struct sode_wire_reader){in, len};
	if (!sode_wire_take(&reply->body, &reply->header, sizeof(reply->header)) ||
	    header->trail_len > spec->trail_size - trail_len ||
	    header->data_len > spec->data_size ||
	    (header->trace_len > 0 && spec->trace == SODE_TRACING_NONE) ||
	    !take_in_place(&reply->body, &reply->trail, header->trail_len) ||
	    !take_in_place(&reply->body, &reply->trace, header->trace_len) ||
	    !(spec->pull ? header->data_len == 0
			 : is_trail(reply->trail, header->trail_len, spec->file_count))) {
		return false;
	}
	switch (header->kind) {
	case SODE_REPLY_DONE:
		return reply->body.left == (size_t)spec->result_len + header->data_len;
	case SODE_REPLY_FAILED:
		return reply->body.left == sizeof(struct sode_failure);
	default:
		return header->kind == SODE_REPLY_OFFLOAD || header->kind == SODE_REPLY_YIELD;
	}
}
