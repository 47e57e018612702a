/* SPDX-License-Identifier: BSD-3-Clause */

/* A request's trace, wherever its hops run. */

#include "programs/chatty.h"
#include "sode/bpf.h"
#include "support/chains.h"

static const struct rig_opts *g_opts;
static struct sode_program *g_chatty;

/* The events as lines of text, less their sides and times, which are added up. */
struct transcript {
	FILE *stream;
	char *text;
	size_t len;
	uint32_t tasks[2];
	uint64_t task_ns;
	uint64_t fuel;
};

static void
transcribe(const struct sode_trace_event *event, void *arg)
{
	struct transcript *transcript = arg;
	const char *bytes = event->bytes;

	fprintf(transcript->stream, "%u ", event->hop);
	switch (event->kind) {
	case SODE_EVENT_READ:
		fprintf(transcript->stream, "read %u at %" PRIu64 "\n", event->length,
			event->offset);
		break;
	case SODE_EVENT_PRINT:
		fprintf(transcript->stream, "%u says %.*s%s", event->job, (int)event->length, bytes,
			event->truncated ? "...\n" : "");
		break;
	case SODE_EVENT_TASK:
		fprintf(transcript->stream, "%u gives %" PRIu64 "\n", event->job, event->result);
		transcript->tasks[event->side]++;
		transcript->task_ns += event->time_ns;
		transcript->fuel += event->fuel;
		break;
	case SODE_EVENT_SCRATCH:
		fprintf(transcript->stream, "sets %u at %" PRIu64 " to %d\n", event->length,
			event->offset, bytes[event->length - 1]);
		break;
	}
}

/* Fills in the rest of `request`, and runs it. The caller frees the transcript's text. */
static int
run_traced(struct sode_request *request, struct chatty chatty, struct transcript *transcript)
{
	int rc;

	*transcript = (struct transcript){};
	transcript->stream = open_memstream(&transcript->text, &transcript->len);
	request->size = sizeof(*request);
	request->program = g_chatty;
	request->files = g_world.files;
	request->input = &chatty;
	request->input_len = sizeof(chatty);
	request->trace = transcribe;
	request->trace_arg = transcript;
	rc = sode_run(request);
	request->input = NULL;
	fclose(transcript->stream);
	return rc;
}

static int
setup(void **state)
{
	world_start(g_opts);
	g_chatty = rig_load("chatty", NULL);
	return 0;
}

static int
teardown(void **state)
{
	sode_program_free(g_chatty);
	return world_teardown(state);
}

static void
every_placement_tells_the_same_story(void **state)
{
	uint64_t fuel = 0;

	FOR_EACH(placement, g_placements) {
		struct sode_request request = {
			.offset = 3, .job_count = 2, .placement = *placement};
		struct transcript got;

		assert_ok(run_traced(&request, (struct chatty){.hops = 2, .marks = 5}, &got));
		assert_string_equal(got.text, "0 read 512 at 3\n"
					      "0 0 says 0:0\n0 0 gives 100\n"
					      "0 1 says 0:1\n0 1 gives 101\n"
					      "0 2 says 0:2\n0 2 gives 0\n"
					      "0 sets 5 at 16 to 1\n"
					      "1 read 8 at 0\n1 read 16 at 0\n"
					      "1 0 says 1:0\n1 0 gives 100\n"
					      "1 1 says 1:1\n1 1 gives 101\n"
					      "1 2 says 1:2\n1 2 gives 0\n"
					      "1 sets 5 at 16 to 2\n");
		assert_int_equal(got.tasks[SODE_SIDE_DEVICE], 3 * request.device_hops);
		assert_true(got.task_ns > 0 && got.fuel > 0);
		assert_true(fuel == 0 || got.fuel == fuel);
		fuel = got.fuel;
		free(got.text);
	}
}

static void
a_failed_chain_keeps_what_it_printed(void **state)
{
	FOR_EACH(placement, g_sides) {
		struct sode_request request = {.job_count = 2,
					       .placement = *placement,
					       .trace_flags = SODE_TRACE_ONLY_PRINTS};
		struct transcript got;

		assert_fails(run_traced(&request, (struct chatty){.hops = 1, .strays = 1}, &got),
			     -EFAULT, "in job 0");
		assert_string_equal(got.text, "0 0 says 0:0\n0 1 says 0:1\n");
		free(got.text);
	}
}

/* One of many small hops, and one whose every hop is as large as can be, beside a trail. */
static void
a_trace_longer_than_a_reply_arrives_whole(void **state)
{
	static const struct {
		struct chatty chatty;
		uint32_t jobs;
	} cases[] = {
		{{.hops = 1000, .width = 200, .marks = 1}, 0},
		{{.hops = 4, .width = 5000, .marks = SODE_MAX_SCRATCH - sizeof(struct chatty)},
		 SODE_MAX_JOBS},
	};

	FOR_EACH(large, cases) {
		struct transcript got[2];
		uint8_t *trails[2];

		for (int i = 0; i < 2; i++) {
			struct sode_request request = {
				.placement = g_sides[i],
				.job_count = large->jobs,
				.scratch_size = SODE_MAX_SCRATCH,
				.trail = trails[i] = must_alloc(SODE_MAX_TRACED_TRAIL),
				.trail_size = SODE_MAX_TRACED_TRAIL,
			};

			assert_ok(run_traced(&request, large->chatty, &got[i]));
			assert_int_equal(got[i].tasks[i], large->chatty.hops * (large->jobs + 1));
		}
		assert_true(got[0].len > 192 << 10);
		assert_string_equal(got[0].text, got[1].text);
		assert_memory_equal(trails[0], trails[1], SODE_MAX_TRACED_TRAIL);
		for (int i = 0; i < 2; i++) {
			free(got[i].text);
			free(trails[i]);
		}
	}
}

static void
a_request_that_cannot_be_traced_is_refused(void **state)
{
	struct sode_request request = {.trail_size = SODE_MAX_TRACED_TRAIL + 1};
	struct transcript got;

	assert_fails(run_traced(&request, (struct chatty){}, &got), -E2BIG, "with a trace");
	free(got.text);
	request = (struct sode_request){.trace_flags = 2};
	assert_fails(run_traced(&request, (struct chatty){}, &got), -EINVAL, "flag");
	free(got.text);
}

int
main(void)
{
	static const struct rig_opts plain = {.base = RIG_RAM};
	static const struct rig_opts emulated = {
		.processors = true,
		.params = "\"profile\": {\"processors\": {\"count\": 3}}",
	};
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_placement_tells_the_same_story),
		cmocka_unit_test(a_failed_chain_keeps_what_it_printed),
		cmocka_unit_test(a_trace_longer_than_a_reply_arrives_whole),
		cmocka_unit_test(a_request_that_cannot_be_traced_is_refused),
	};
	int failed;

	g_opts = &plain;
	failed = rig_run("no processors", tests, setup, teardown);
	g_opts = &emulated;
	return failed + rig_run("emulated processors", tests, setup, teardown) != 0;
}
