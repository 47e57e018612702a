/* SPDX-License-Identifier: BSD-3-Clause */

#include "resubmit/scan_wire.h"

#define KNOWN_FLAGS (SODE_WIRE_SCAN_INPUT | SODE_WIRE_SCAN_KEEP | SODE_WIRE_SCAN_HOT)

bool
sode_wire_decode_scan(const uint8_t *in, size_t len, struct sode_decoded_scan *scan)
{
	struct sode_wire_reader reader = {in, len};
	const struct sode_wire_scan *header = &scan->header;
	bool has_input;

	if (!sode_wire_take(&reader, &scan->header, sizeof(scan->header)) ||
	    (header->flags & ~KNOWN_FLAGS) != 0 || header->reserved != 0 ||
	    sode_chunk_spec_check(&header->spec) != 0) {
		return false;
	}
	has_input = header->flags & SODE_WIRE_SCAN_INPUT;
	if (reader.left != header->spec.params_len + (has_input ? header->spec.length : 0)) {
		return false;
	}
	scan->params = reader.next;
	scan->input = has_input ? reader.next + header->spec.params_len : NULL;
	return true;
}

bool
sode_wire_check_scan_reply(const struct sode_chunk_spec *spec,
			   const struct sode_wire_scan_reply *reply, size_t len)
{
	size_t body;

	if (len < sizeof(*reply) || reply->header.len < sizeof(*reply) ||
	    reply->report.processors == 0) {
		return false;
	}
	body = reply->header.len - sizeof(*reply);
	return reply->header.kind == SODE_REPLY_FAILED
		       ? body == sizeof(struct sode_failure) && reply->header.len <= len
		       : reply->header.kind == SODE_REPLY_DONE && body <= spec->capacity;
}
