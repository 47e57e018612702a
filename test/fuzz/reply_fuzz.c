/* SPDX-License-Identifier: BSD-3-Clause */

/* What a client reads from a target. An input is the reply to one fixed request. */

#include "chains.h"
#include "resubmit/failure.h"
#include "resubmit/trace.h"
#include "resubmit/wire.h"

#define DISK_SIZE (1U << 20)
#define TRAIL_SIZE 1024

static const struct sode_chain_spec g_spec = {
	.file_count = 2,
	.scratch_size = SODE_PAGE_SIZE,
	.result_len = 16,
	.data_size = 32,
	.trail_size = TRAIL_SIZE,
	.fuel = 300,
	.max_hops = 100,
	.job_count = 1,
	.trace = SODE_TRACING_ALL,
};
static uint8_t g_trail[TRAIL_SIZE];
static struct sode_tracer g_tracer;
static struct sode_chain g_chain;

/* A reply of this kind, after a real hop. */
static void
seed(enum sode_reply_kind kind)
{
	static uint8_t body[SODE_MAX_MESSAGE];
	struct sode_wire_reply header = {.kind = kind, .hops = 1};
	uint8_t *end;

	sode_chain_begin(&g_chain);
	sode_tracer_attach(&g_chain, &g_tracer, 1);
	g_chain.trail = body;
	g_chain.reads[0] = (struct sode_trail_entry){.length = 20};
	sode_chain_plan(&g_chain, 1);
	chain_run_hop(&g_chain);
	header.trail_len = g_chain.trail_len;
	header.trace_len = g_tracer.len;
	end = sode_wire_append(g_chain.trail, g_tracer.records, g_tracer.len);
	if (kind == SODE_REPLY_DONE) {
		end = sode_wire_append(end, sode_chain_scratch(&g_chain), g_spec.result_len);
	} else if (kind == SODE_REPLY_FAILED) {
		end = sode_wire_append(end, &g_chain.failure, sizeof(g_chain.failure));
	} else {
		end = sode_wire_encode_state(end, &g_chain, true);
	}
	fuzz_seed(&header, sizeof(header), body, end - body);
	chain_end(&g_chain);
}

void
fuzz_start(void)
{
	g_chain.code = chain_load("test/client/programs/chatty.o");
	g_chain.spec = g_spec;
	chain_init(&g_chain, chain_map(DISK_SIZE));
	for (int kind = SODE_REPLY_DONE; kind <= SODE_REPLY_YIELD; kind++) {
		seed(kind);
	}
}

/* An application may believe all that an event says. */
static void
use_event(const struct sode_trace_event *event, void *arg)
{
	static uint8_t scratch[SODE_PAGE_SIZE];

	FUZZ_CHECK(event->file < g_spec.file_count && event->job <= g_spec.job_count);
	if (event->kind == SODE_EVENT_SCRATCH) {
		memcpy(scratch + event->offset, event->bytes, event->length);
	} else if (event->bytes != NULL) {
		free(fuzz_copy(event->bytes, event->length));
	}
}

/* As the plug-ins walk it. */
static void
use_trail(const uint8_t *bytes, uint32_t len)
{
	uint8_t *trail = fuzz_copy(bytes, len);

	for (uint32_t at = 0; at < len;) {
		const struct sode_trail_entry *entry = (const void *)(trail + at);

		FUZZ_CHECK(entry->file < g_spec.file_count);
		free(fuzz_copy(entry + 1, entry->length));
		at += SODE_TRAIL_ENTRY_SIZE(entry->length);
	}
	free(trail);
}

static bool
take_state(const struct sode_reply *reply)
{
	enum sode_step step;
	bool accepted;

	sode_chain_begin(&g_chain);
	accepted = sode_wire_decode_state(&g_chain, reply->body.next, reply->body.left, &step) &&
		   step == SODE_STEP_READ;
	if (accepted) {
		g_chain.trail = g_trail + g_chain.trail_len;
		chain_run_hop(&g_chain);
	}
	chain_end(&g_chain);
	return accepted;
}

bool
fuzz_one(struct fuzz_input input)
{
	const struct sode_failure_setting setting = {.place = "x.o:", .file = "x"};
	const struct sode_request request = {.trace = use_event};
	struct sode_failure failure;
	struct sode_reply reply;

	if (!sode_wire_decode_reply(&g_spec, 0, input.next, input.left, &reply) ||
	    !sode_trace_play(reply.trace, reply.header.trace_len, SODE_SIDE_DEVICE, &g_spec,
			     &request)) {
		return false;
	}
	use_trail(reply.trail, reply.header.trail_len);
	switch (reply.header.kind) {
	case SODE_REPLY_DONE:
		FUZZ_CHECK(reply.header.data_len <= g_spec.data_size);
		free(fuzz_copy(reply.body.next, g_spec.result_len + reply.header.data_len));
		return true;
	case SODE_REPLY_FAILED:
		FUZZ_CHECK(sode_wire_take(&reply.body, &failure, sizeof(failure)));
		FUZZ_CHECK(sode_failure_describe(&failure, &setting) < 0);
		return true;
	default:
		return take_state(&reply);
	}
}
