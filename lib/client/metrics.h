/* SPDX-License-Identifier: BSD-3-Clause */

/* The figures of all this process's connections, for Prometheus. */

#ifndef SODE_CLIENT_METRICS_H
#define SODE_CLIENT_METRICS_H

#include <stdio.h>

struct sode_conn;

/* A connection is shown from one call to the other. It need not have been added to be removed. */
void sode_metrics_add(struct sode_conn *conn);
void sode_metrics_remove(struct sode_conn *conn);

/* `process` is a further label's value, or NULL. Returns 0 or -ENOMEM. */
int sode_metrics_write(FILE *out, const char *process);

/* Starts keeping a file of them, if SODE_METRICS_DIR is set and that has not started. */
int sode_metrics_file_start(void);

#endif
