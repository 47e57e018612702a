/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A tool is a process started from an executable that the library carries, with a socket for its
 * standard streams. It limits its own CPU time and memory. It answers over the socket and not with
 * an exit status, since the application may reap or ignore its children.
 */

#ifndef SODE_PROGRAM_TOOL_H
#define SODE_PROGRAM_TOOL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* How long a tool may take in all. */
#define SODE_TOOL_SECONDS 60

struct sode_tool {
	/* Set by the owner. */
	const char *name;
	const char *image;
	const char *image_end;
	/* Its one environment variable, or NULL. */
	const char *variable;
	/* Waits end soon after this is set. NULL is allowed. */
	const _Atomic bool *stop;

	pid_t pid;
	int socket;
	uint64_t deadline_ns;
	bool timed_out;
};

/* Returns 0 or a negative errno, and sets no message. */
int sode_tool_start(struct sode_tool *tool);
void sode_tool_finish(struct sode_tool *tool);

bool sode_tool_send(struct sode_tool *tool, const void *bytes, size_t len);

/* Waits for some bytes. Returns how many, or 0 if the tool has ended or its time has. */
size_t sode_tool_receive(struct sode_tool *tool, void *bytes, size_t size);

#endif
