/* SPDX-License-Identifier: BSD-3-Clause */

#include "watch.h"

#include <inttypes.h>
#include <string.h>

#include "text.h"

#define WORD 8

void
cli_watch_end_line(struct cli_watch *watch)
{
	if (watch->mid_line) {
		fputc('\n', stderr);
		watch->mid_line = false;
	}
}

static void
start_line(struct cli_watch *watch, const struct sode_trace_event *event)
{
	const char *side = event->side == SODE_SIDE_DEVICE ? "device" : "host";

	cli_watch_end_line(watch);
	fprintf(stderr, "hop %u  %-6s  ", event->hop, watch->native ? "native" : side);
	if (watch->job_count == 0 ||
	    (event->kind != SODE_EVENT_PRINT && event->kind != SODE_EVENT_TASK)) {
		return;
	}
	if (event->job < watch->job_count) {
		fprintf(stderr, "job %u ", event->job);
	} else {
		fputs("leader ", stderr);
	}
}

static void
show_read(struct cli_watch *watch, const struct sode_trace_event *event)
{
	start_line(watch, event);
	fprintf(stderr, "read %u byte%s at %" PRIu64, event->length, event->length == 1 ? "" : "s",
		event->offset);
	/* A hop's reads are made together, and have one time. */
	if (watch->last_kind == SODE_EVENT_READ) {
		fputs(" as well\n", stderr);
	} else {
		fprintf(stderr, " in %.2f us\n", (double)event->time_ns / 1000);
	}
}

/* In a trace each line is labelled, so that a program cannot forge one of the others. */
static void
show_print(struct cli_watch *watch, const struct sode_trace_event *event)
{
	const char *text = event->bytes, *end = text + event->length;

	while (text < end) {
		const char *newline = memchr(text, '\n', end - text);
		const char *next = newline != NULL ? newline + 1 : end;

		if (watch->tracing && !watch->mid_line) {
			start_line(watch, event);
			fputs("print: ", stderr);
		}
		cli_put_text(stderr, text, next - text);
		watch->mid_line = newline == NULL;
		text = next;
	}
	if (event->truncated) {
		cli_watch_end_line(watch);
		fprintf(stderr, "sode: a task of hop %u printed over 4 KiB, and the rest is lost\n",
			event->hop);
	}
}

static void
show_task(struct cli_watch *watch, const struct sode_trace_event *event)
{
	start_line(watch, event);
	fprintf(stderr, "ran for %.2f us", (double)event->time_ns / 1000);
	if (!watch->native) {
		fprintf(stderr, ", fuel %u", event->fuel);
	}
	if (event->job < watch->job_count) {
		fprintf(stderr, ", result %" PRIu64, event->result);
	}
	fputc('\n', stderr);
}

/* A line for each aligned word that has changed. */
static void
show_scratch(struct cli_watch *watch, const struct sode_trace_event *event)
{
	unsigned char old[SODE_PAGE_SIZE];

	memcpy(old, watch->scratch, sizeof(old));
	memcpy(watch->scratch + event->offset, event->bytes, event->length);
	for (uint64_t at = event->offset / WORD * WORD; at < event->offset + event->length;
	     at += WORD) {
		if (memcmp(old + at, watch->scratch + at, WORD) == 0) {
			continue;
		}
		start_line(watch, event);
		fprintf(stderr, "scratch %04" PRIx64 " ", at);
		cli_put_hex(stderr, old + at, WORD);
		fputs(" ->", stderr);
		cli_put_hex(stderr, watch->scratch + at, WORD);
		cli_put_ascii(stderr, watch->scratch + at, WORD);
	}
}

static void
show(const struct sode_trace_event *event, void *arg)
{
	struct cli_watch *watch = arg;

	switch (event->kind) {
	case SODE_EVENT_READ:
		show_read(watch, event);
		break;
	case SODE_EVENT_PRINT:
		show_print(watch, event);
		break;
	case SODE_EVENT_TASK:
		show_task(watch, event);
		break;
	case SODE_EVENT_SCRATCH:
		show_scratch(watch, event);
		break;
	}
	watch->last_kind = event->kind;
	fflush(stderr);
}

void
cli_watch_start(struct cli_watch *watch, struct sode_request *request, bool tracing)
{
	*watch = (struct cli_watch){.tracing = tracing, .job_count = request->job_count};
	memcpy(watch->scratch, request->input, request->input_len);
	request->trace = show;
	request->trace_arg = watch;
	request->trace_flags = tracing ? 0 : SODE_TRACE_ONLY_PRINTS;
}
