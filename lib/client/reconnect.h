/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_CLIENT_RECONNECT_H
#define SODE_CLIENT_RECONNECT_H

#include "client/conn.h"

/*
 * On the keeper: one try at a new session. The other links see it only once every mount has its
 * lease and its unflushed writes back, or has been refused.
 */
int sode_reconnect(struct sode_conn *conn);

#endif
