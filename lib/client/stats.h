/* SPDX-License-Identifier: BSD-3-Clause */

/* Each program's figures: for the application, and for the target's statistics. */

#ifndef SODE_CLIENT_STATS_H
#define SODE_CLIENT_STATS_H

#include "client/handles.h"

/* Opens the account of a program that has a connection and an id. Returns 0 or -ENOMEM. */
int sode_program_open_account(struct sode_program *program);

/* Tells the target what has been counted since the last time. Only the keeper calls it. */
void sode_conn_tell_stats(struct sode_conn *conn, uint32_t patience_ms);

#endif
