/* SPDX-License-Identifier: BSD-3-Clause */

/* sode top: a target's statistics, as they change. */

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "args.h"
#include "launch/rpc.h"
#include "process.h"
#include "sode/sode.h"
#include "top_frame.h"
#include "util/monotonic.h"

#define DEFAULT_INTERVAL_MS 1000

#define CURSOR_HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"

struct reading {
	struct json_object *bdevs;
	uint64_t at_ns;
};

static int
take_reading(const char *socket_path, struct reading *reading)
{
	int rc = sode_rpc_call(socket_path, "bdev_sode_get_stats", NULL, &reading->bdevs);

	reading->at_ns = sode_monotonic_ns();
	return rc != 0 ? cli_fail("%s", sode_last_error()) : 0;
}

/* Paints over the last frame, which does not flicker as clearing does, and cuts it to fit. */
static void
paint(const char *text)
{
	struct winsize window = {};
	int rows, columns;

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
	rows = window.ws_row > 1 ? window.ws_row - 1 : INT_MAX;
	columns = window.ws_col > 1 ? window.ws_col - 1 : INT_MAX;
	fputs(CURSOR_HOME, stdout);
	for (; *text != '\0' && rows > 0; rows--) {
		int len = (int)strcspn(text, "\n");

		printf("%.*s" CLEAR_LINE "\n", len < columns ? len : columns, text);
		text += len + (text[len] == '\n');
	}
	fputs(CLEAR_BELOW, stdout);
}

static int
show(const struct reading *before, const struct reading *now, bool live)
{
	char *text = NULL;
	size_t len;
	FILE *frame = open_memstream(&text, &len);

	if (frame != NULL) {
		cli_top_frame(frame, before->bdevs, now->bdevs,
			      (double)(now->at_ns - before->at_ns) / 1e9);
	}
	if (frame == NULL || fclose(frame) != 0) {
		free(text);
		return cli_fail("out of memory");
	}
	if (live) {
		paint(text);
	} else {
		printf("%s\n", text);
	}
	free(text);
	/* cli_finish() says what went wrong. */
	return fflush(stdout) == 0 ? 0 : CLI_FAILURE;
}

static bool
is_screen(void)
{
	return isatty(STDOUT_FILENO) && strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
}

int
cli_top(const struct cli_args *args)
{
	int interval_ms = (int)args->number[OPT_INTERVAL] ?: DEFAULT_INTERVAL_MS;
	bool live = !args->text[OPT_FRAMES] && is_screen();
	uint64_t frames = live ? UINT64_MAX : args->number[OPT_FRAMES] ?: 1;
	const char *socket_path = args->operands[0];
	struct reading now = {};
	int status;

	if (args->text[OPT_TARGET]) {
		return cli_misuse("top does not take --target: SOCKET is the target's RPC socket");
	}
	cli_allow_abandon(true);
	status = take_reading(socket_path, &now);
	for (; status == 0 && frames > 0; frames--) {
		struct reading before = now;

		poll(NULL, 0, interval_ms);
		if (cli_interrupted()) {
			break;
		}
		now.bdevs = NULL;
		status = take_reading(socket_path, &now) ?: show(&before, &now, live);
		json_object_put(before.bdevs);
	}
	json_object_put(now.bdevs);
	return status;
}
