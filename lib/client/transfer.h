/* SPDX-License-Identifier: BSD-3-Clause */

/* The kinds of transfer, and what their failures mean. Each function prepares one for a link. */

#ifndef SODE_CLIENT_TRANSFER_H
#define SODE_CLIENT_TRANSFER_H

#include "client/link.h"

/* One command, with room for `reply_len` bytes at `reply`. */
void sode_transfer_command(struct sode_transfer *transfer, const struct sode_wire_cmd *wire,
			   void *reply, uint32_t reply_len);

/* Makes that command act on a message, which is sent with it. The reply may overwrite it. */
void sode_transfer_add_message(struct sode_transfer *transfer, struct sode_link *link,
			       const void *message, uint32_t len);

/*
 * The same command for each part of `len` bytes from `wire->offset`: SODE_OP_FETCH, WRITE, ZERO
 * (with no data) or READ. A read with no epoch is NVMe's own.
 */
void sode_transfer_range(struct sode_transfer *transfer, const struct sode_wire_cmd *wire,
			 void *data, uint64_t len);

/* Reads files into `data`, back to back. `epochs` has one for each of the cursor's maps. */
void sode_transfer_reads(struct sode_transfer *transfer, const struct sode_cursor *cursor,
			 const uint64_t *epochs, void *data);

/* Returns 0, or a negative errno with the message set. */
int sode_transfer_error(const struct sode_transfer *transfer, const struct sode_conn *conn);

#endif
