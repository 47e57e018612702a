/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The process's two threads for descriptors, which start when first needed and sleep nearly always.
 * The watcher gives up a lease as soon as the kernel asks. The settler gives the device a file that
 * is in use and has gone quiet. That may wait for the disk or the target, so it is another thread.
 */

#ifndef SODE_CLIENT_FD_WATCH_H
#define SODE_CLIENT_FD_WATCH_H

#include <signal.h>

#include "client/fd/fd.h"

/* It goes to the watcher alone. Waiting for SIGIO would also take the application's. */
#define SODE_WATCH_SIGNAL SIGSTKFLT

int sode_watch_add(struct sode_fd *fd);

/* Afterwards neither thread touches it. It need not have been added. */
void sode_watch_remove(struct sode_fd *fd);

/* Gives the watcher's thread id. */
int sode_watch_get_thread(pid_t *id);

#endif
