/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * asker TARGET SCRIPT.o [HEAP_MIB]
 *
 * For each line "PLACEMENT WHAT AMOUNT", runs a request that asks for and uses so much of one
 * thing. It answers "STATUS TEXT", where the text is the message, or the hops that ran.
 */

#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sode/placement.h"
#include "sode/sode.h"
#include "test/client/programs/script.h"

static struct sode_conn *g_conn;
static struct sode_file *g_files[SODE_MAX_FILES];
static uint64_t g_trail[SODE_MAX_TRAIL / sizeof(uint64_t)];

static void
ignore_event(const struct sode_trace_event *event, void *arg)
{
}

static void
count_success(struct sode_request *request, int status, void *count)
{
	*(uint32_t *)count += status == 0;
}

/* Submits `count` chains to a queue of this depth. `hops` receives how many succeeded. */
static int
fill_queue(struct sode_request *request, uint32_t depth, uint32_t count)
{
	struct sode_queue_opts opts = {.size = sizeof(opts), .depth = depth};
	struct sode_request *copies;
	struct sode_queue *queue;
	int rc = sode_queue_create(g_conn, &opts, &queue);

	if (rc != 0) {
		return rc;
	}
	if ((copies = calloc(count, sizeof(*copies))) == NULL) {
		err(1, "calloc");
	}
	for (uint32_t i = 0; i < count && rc == 0; i++) {
		copies[i] = *request;
		rc = sode_submit(queue, &copies[i], count_success, &request->hops);
	}
	sode_queue_destroy(queue);
	free(copies);
	return rc;
}

static enum sode_side
always_host(const struct sode_hop_view *view, void *arg)
{
	return SODE_SIDE_HOST;
}

static int
add_policies(uint32_t count)
{
	static uint32_t added;
	char name[32];
	int rc = 0;

	while (added < count && rc == 0) {
		snprintf(name, sizeof(name), "policy%u", added);
		rc = sode_policy_register(name, always_host, NULL);
		added += rc == 0;
	}
	return rc;
}

static int
ask(struct sode_request *request, struct script_step *step, const char *what, uint32_t amount)
{
	if (strcmp(what, "files") == 0) {
		request->file_count = amount;
		*step = (struct script_step){SCRIPT_READ, .file = amount - 1, .size = 8};
	} else if (strcmp(what, "scratch") == 0) {
		request->scratch_size = amount;
		*step = (struct script_step){SCRIPT_STORE, .value = amount - 8};
	} else if (strcmp(what, "first-read") == 0) {
		request->length = amount;
	} else if (strcmp(what, "sixteen-reads") == 0) {
		*step = (struct script_step){SCRIPT_READ, .size = amount, .more = 15};
	} else if (strstr(what, "trail") != NULL) {
		bool used = strcmp(what, "trail-used") == 0;

		request->trail = g_trail;
		request->trail_size = used ? SODE_MAX_TRAIL : amount;
		request->length = amount - sizeof(struct sode_trail_entry);
		request->trace = strcmp(what, "traced-trail") == 0 ? ignore_event : NULL;
	} else if (strcmp(what, "jobs") == 0) {
		request->job_count = amount;
	} else if (strstr(what, "fuel") != NULL) {
		request->fuel = amount;
		request->job_count = strcmp(what, "fuel-of-jobs") == 0 ? 16 : 0;
		*step = (struct script_step){
			SCRIPT_LOOP, .value = strcmp(what, "fuel-spent") == 0 ? UINT64_MAX : 1000};
	} else if (strcmp(what, "hops") == 0) {
		request->max_hops = amount;
	} else if (strcmp(what, "hops-spent") == 0) {
		request->max_hops = amount;
		request->timeout_ms = 60000;
		*step = (struct script_step){SCRIPT_READ_FOR_EVER, .size = 8};
	} else if (strcmp(what, "deadline") == 0) {
		request->timeout_ms = amount;
	} else if (strcmp(what, "deadline-spent") == 0) {
		request->timeout_ms = amount;
		request->max_hops = 1U << 24;
		*step = (struct script_step){SCRIPT_READ_FOR_EVER, .size = 8};
	} else if (strcmp(what, "policies") == 0) {
		return add_policies(amount);
	} else if (strcmp(what, "depth") == 0) {
		return fill_queue(request, amount, amount);
	} else if (strcmp(what, "in-flight") == 0) {
		return fill_queue(request, 1024, amount);
	} else {
		errx(1, "no such thing as %s", what);
	}
	return sode_run(request);
}

int
main(int argc, char **argv)
{
	struct sode_init_opts init = {.size = sizeof(init),
				      .heap_mib = argc > 3 ? strtoul(argv[3], NULL, 10) : 0};
	char placement[16], what[16], amount[16];
	struct sode_program *program;

	if (sode_init(&init) != 0 || sode_connect(argv[1], NULL, &g_conn) != 0 ||
	    sode_open_raw(g_conn, 0, UINT64_C(1) << 20, &g_files[0]) != 0 ||
	    sode_program_load_file(g_conn, argv[2], NULL, &program) != 0) {
		errx(1, "%s", sode_last_error());
	}
	for (int i = 1; i < SODE_MAX_FILES; i++) {
		g_files[i] = g_files[0];
	}
	while (scanf("%15s %15s %15s", placement, what, amount) == 3) {
		struct script script = {};
		struct sode_request request = {
			.size = sizeof(request),
			.program = program,
			.files = g_files,
			.input = &script,
			.input_len = sizeof(script),
			.placement = placement,
		};
		int rc = ask(&request, script.steps, what, strtoul(amount, NULL, 10));

		if (rc != 0) {
			printf("%d %s\n", rc, sode_last_error());
		} else {
			printf("0 %u\n", request.hops);
		}
		fflush(stdout);
	}
	sode_program_free(program);
	sode_close(g_files[0]);
	sode_disconnect(g_conn);
	return 0;
}
