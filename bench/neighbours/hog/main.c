/* SPDX-License-Identifier: BSD-3-Clause */

/* sode_hog TARGET ABUSE: the other end of neighbour.h. It ends when its input does. */

#include <err.h>

#include "bench/neighbours/hog/abuses.h"
#include "bench/neighbours/neighbour.h"
#include "util/error.h"

/* It may share a core with the client that is being measured, and so sleeps between polls. */
#define NAP_NS 500000

static struct bench_plain g_link;
static struct hog_request g_requests[NEIGHBOUR_IN_FLIGHT];
static uint64_t g_sent;

static void
check(int rc)
{
	if (rc < 0) {
		errx(EXIT_FAILURE, "%s", sode_last_error());
	}
}

static void
send_part(uint32_t pair, struct raw_command *command)
{
	/* Then the target would be refusing the requests, and not suffering them. */
	if (command->status != SODE_STATUS_OK && command->status != SODE_STATUS_EXPIRED) {
		errx(EXIT_FAILURE, "opcode %#x got status %d", command->wire.opcode,
		     command->status);
	}
	command->wire.version = SODE_WIRE_VERSION;
	check(command->wire.opcode != 0 ? raw_send(&g_link, pair, command) : 0);
}

static void
send_again(const struct hog_abuse *abuse)
{
	for (uint32_t i = 0; i < NEIGHBOUR_IN_FLIGHT; i++) {
		struct hog_request *request = &g_requests[i];

		if (!request->put.pending && !request->act.pending) {
			abuse->make(request, ++g_sent);
			send_part(i % 2, &request->put);
			send_part(i % 2, &request->act);
		}
	}
}

/* Naps, or answers a question. Returns false once there can be no more. */
static bool
attend(void)
{
	struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
	int64_t answers = (int64_t)g_sent - NEIGHBOUR_IN_FLIGHT;
	char question;

	return ppoll(&input, 1, &(struct timespec){.tv_nsec = NAP_NS}, NULL) <= 0 ||
	       (read(STDIN_FILENO, &question, 1) == 1 &&
		write(STDOUT_FILENO, &answers, sizeof(answers)) == sizeof(answers));
}

int
main(int argc, char **argv)
{
	const struct hog_abuse *abuse;

	if (argc != 3) {
		errx(2, "usage: sode_hog TARGET ABUSE");
	}
	check(sode_init(NULL));
	check(bench_plain_connect(&g_link, argv[1]));
	check(hog_prepare(&g_link, argv[2], &abuse));
	for (uint32_t i = 0; i < NEIGHBOUR_IN_FLIGHT; i++) {
		g_requests[i].put.data = spdk_dma_malloc(RAW_MAX_DATA + 4096, 4096, NULL);
		check(g_requests[i].put.data == NULL ? sode_fail_nomem() : 0);
		g_requests[i].act.data = g_requests[i].put.data + RAW_MAX_DATA;
	}
	do {
		send_again(abuse);
		check(raw_poll(&g_link));
	} while (attend());
	_exit(EXIT_SUCCESS);
}
