/* SPDX-License-Identifier: BSD-3-Clause */

/* A bad neighbour: a sode_hog process, which keeps a target busy in one way until it is stopped. */

#ifndef SODE_BENCH_NEIGHBOUR_H
#define SODE_BENCH_NEIGHBOUR_H

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* More than a reactor has slots. */
#define NEIGHBOUR_IN_FLIGHT 160

/* The ways, as hog/abuses.c names them. */
#define NEIGHBOUR_ABUSES                                                                           \
	"loops", "long-loops", "helper-loops", "chains", "division-chains", "helper-chains",       \
		"proofs", "puts", "runs", "programs", "maps", "replies"

struct neighbour {
	pid_t pid;
	/* To its standard input and output. */
	FILE *link;
};

/* Returns once it has sent its first requests. Stop it even if this fails. */
int neighbour_start(struct neighbour *neighbour, const char *program, const char *target,
		    const char *abuse);

/* How many of its requests the target has answered, or -EPIPE if it has ended. */
int64_t neighbour_answers(struct neighbour *neighbour);

/* Kills it, with its requests in flight. */
void neighbour_stop(struct neighbour *neighbour);

#endif
