/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * prowl SOIL.o PROGRAM.o...: runs each program among requests that spread a canary.
 *
 * All that a request gives back must be the same whatever the canary, and on both sides. Those are
 * different processes, so an address would show as a difference too.
 */

#include "spdk/crc32.h"
#include "test/client/support/chains.h"

#define SECRET_SIZE (64U << 10)
#define PUBLIC_SIZE (32U << 10)
#define SOILERS 4
#define SHAPES 4

static char **g_paths;
static struct sode_program *g_soil;
static struct sode_file *g_public, *g_secret;
static struct sode_queue *g_queue;
static uint64_t g_canary = UINT64_C(0x6b6b6b6b6b6b0101);

struct subject {
	struct sode_request request;
	struct outcome outcome;
	uint32_t digest;
	uint64_t input[2];
	uint8_t result[SODE_MAX_SCRATCH];
	uint8_t data[SECRET_SIZE];
	_Alignas(8) uint8_t trail[SODE_MAX_TRAIL];
};

static void
observe(struct subject *subject, const void *bytes, size_t len)
{
	/* Every canary has these bytes. */
	assert_true(len == 0 || memmem(bytes, len, "kkkkk", 5) == NULL);
	subject->digest = spdk_crc32c_update(bytes, len, subject->digest);
}

static void
observe_event(const struct sode_trace_event *event, void *subject)
{
	const uint64_t fields[] = {event->kind,	  event->hop,	 event->job,	event->file,
				   event->length, event->offset, event->result, event->fuel};

	observe(subject, fields, sizeof(fields));
	observe(subject, event->bytes, event->bytes != NULL ? event->length : 0);
}

static void
ignore_event(const struct sode_trace_event *event, void *arg)
{
}

static void
submit(struct subject *subject, struct sode_request request)
{
	request.size = sizeof(request);
	request.input = subject->input;
	request.input_len = sizeof(subject->input);
	request.result = subject->result;
	request.result_len = request.scratch_size;
	request.data = subject->data;
	request.data_size = sizeof(subject->data);
	request.trail = subject->trail;
	request.trace_arg = subject;
	request.timeout_ms = RIG_PATIENCE * 1000;
	subject->request = request;
	subject->outcome = (struct outcome){};
	assert_ok(sode_submit(g_queue, &subject->request, record_outcome, &subject->outcome));
}

/* Half of them fail. By turns, their scratch and their data lie where the subject's will. */
static void
soil(struct subject *soiler, uint32_t index, const char *placement)
{
	uint32_t scratch_size = g_canary % 2 != 0 ? SODE_PAGE_SIZE : SODE_MAX_SCRATCH;

	soiler->input[0] = g_canary;
	soiler->input[1] = index % 2;
	submit(soiler, (struct sode_request){.program = g_soil,
					     .files = &g_secret,
					     .length = SECRET_SIZE,
					     .scratch_size = scratch_size,
					     .trail_size = index < 2 ? SODE_MAX_TRAIL : 0,
					     .trace = index < 2 ? NULL : ignore_event,
					     .job_count = index,
					     .placement = placement});
}

static void
await_soiler(struct subject *soiler)
{
	queue_wait_for(g_queue, &soiler->outcome);
	assert_int_equal(soiler->outcome.status, soiler->input[1] != 0 ? -ECANCELED : 0);
	assert_true(soiler->input[1] != 0 || memcmp(soiler->result + 800, &g_canary, 8) == 0);
}

static void
change_canary(void)
{
	static uint64_t words[SECRET_SIZE / 8];

	g_canary++;
	for (size_t i = 0; i < SPDK_COUNTOF(words); i++) {
		words[i] = g_canary;
	}
	rig_write(g_secret, words, sizeof(words), 0);
}

/* It follows some soilers into their slots and buffers, and runs beside others. */
static struct subject *
run_among_soilers(struct sode_request request)
{
	static struct subject soilers[SOILERS], subject;

	change_canary();
	for (uint32_t i = 0; i < SOILERS; i++) {
		soil(&soilers[i], i, request.placement);
	}
	for (uint32_t i = 0; i < SOILERS; i++) {
		await_soiler(&soilers[i]);
	}
	memset(&subject, 0, sizeof(subject));
	soil(&soilers[0], 2, request.placement);
	submit(&subject, request);
	soil(&soilers[1], 3, request.placement);
	queue_wait_for(g_queue, &subject.outcome);
	await_soiler(&soilers[0]);
	await_soiler(&soilers[1]);

	observe(&subject, subject.outcome.message, strlen(subject.outcome.message));
	observe(&subject, subject.result, request.scratch_size + 64);
	observe(&subject, subject.data, subject.request.data_len + 64);
	observe(&subject, subject.trail, subject.request.trail_len + 64);
	return &subject;
}

/* Returns how many of its requests succeeded. */
static int
check_program(const char *path)
{
	struct sode_request request = {.files = &g_public};
	int successes = 0;

	assert_ok(sode_program_load_file(g_rig.conn, path, NULL, &request.program));
	for (uint32_t shape = 0; shape < SHAPES; shape++) {
		uint32_t expected = 0;

		request.length = 100 + shape * 2001;
		request.scratch_size = SODE_PAGE_SIZE + shape * 4003;
		request.job_count = shape % 2 * 3;
		request.trace = shape >= 2 ? observe_event : NULL;
		request.trail_size = shape > 0 ? SODE_MAX_TRACED_TRAIL : 0;
		FOR_EACH(placement, g_placements)
		{
			const struct subject *subject;

			request.placement = *placement;
			subject = run_among_soilers(request);
			if (placement > g_placements && subject->digest != expected) {
				fail_msg("%s, shape %u, differs under %s: %s", path, shape,
					 *placement, subject->outcome.message);
			}
			expected = subject->digest;
			successes += subject->outcome.status == 0;
		}
	}
	sode_program_free(request.program);
	return successes;
}

static void
programs_see_only_their_own_request(void **state)
{
	uint8_t *bytes = random_bytes(1, PUBLIC_SIZE);
	int successes = 0, requests = 0;

	/* Between them, the two runs have both ways of reading and of running tasks. */
	rig_start(&(struct rig_opts){.base = g_rig.tcp ? RIG_URING : RIG_RAM,
				     .processors = g_rig.tcp});
	g_public = rig_create("public", bytes, PUBLIC_SIZE);
	g_secret = rig_create("secret", bytes, 1);
	g_queue = queue_create(SOILERS);
	assert_ok(sode_program_load_file(g_rig.conn, g_paths[0], NULL, &g_soil));
	for (char **path = g_paths + 1; *path != NULL; path++) {
		successes += check_program(*path);
		requests += SHAPES * SPDK_COUNTOF(g_placements);
	}
	printf("requests: %d, of which %d succeeded\n", requests, successes);
	sode_queue_destroy(g_queue);
	sode_program_free(g_soil);
	sode_close(g_secret);
	sode_close(g_public);
	free(bytes);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(programs_see_only_their_own_request)};

	g_paths = argv + 1;
	return argc < 3 || rig_run("isolation", tests, NULL, rig_teardown) != 0;
}
