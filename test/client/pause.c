/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Linked into peer, this holds a call at a chosen step until the client has reconnected, as an
 * unlucky scheduler might. The file at $PAUSE_FILE names the step, and is removed when it is
 * reached. The peer then gives the extra answer "0 paused".
 */

#include "client/conn.h"

int real_transfer(struct sode_conn *conn, struct sode_transfer *transfer, const void *message,
		  uint32_t len) __asm__("__real_sode_pool_transfer_message");
int wrap_transfer(struct sode_conn *conn, struct sode_transfer *transfer, const void *message,
		  uint32_t len) __asm__("__wrap_sode_pool_transfer_message");

static bool
is_chosen(const char *step)
{
	const char *path = getenv("PAUSE_FILE");
	FILE *file = path != NULL ? fopen(path, "r") : NULL;
	char chosen[32];
	bool matches;

	if (file == NULL) {
		return false;
	}
	matches = fgets(chosen, sizeof(chosen), file) != NULL && strcmp(chosen, step) == 0;
	fclose(file);
	return matches && unlink(path) == 0;
}

static void
reach(struct sode_conn *conn, const char *step)
{
	uint64_t reconnects = conn->reconnects;

	if (is_chosen(step)) {
		puts("0 paused");
		fflush(stdout);
		while (conn->reconnects == reconnects && !conn->lost) {
			usleep(1000);
		}
	}
}

int
wrap_transfer(struct sode_conn *conn, struct sode_transfer *transfer, const void *message,
	      uint32_t len)
{
	const struct sode_wire_cmd *wire = &transfer->last.wire;
	int rc;

	if (wire->opcode == SODE_OP_LEASE && wire->action == SODE_LEASE_ACQUIRE_WRITE) {
		reach(conn, "before the writer's lease");
	} else if (wire->opcode == SODE_OP_FLUSH) {
		reach(conn, "before a flush");
	}
	rc = real_transfer(conn, transfer, message, len);
	if (wire->opcode == SODE_OP_LEASE && wire->action == SODE_LEASE_ACQUIRE_READ) {
		reach(conn, "after a reader's lease");
	} else if (wire->opcode == SODE_OP_FLUSH) {
		reach(conn, "after a flush");
	}
	return rc;
}
