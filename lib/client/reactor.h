/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * libsode's SPDK threads on the reactors of an application. A blocking call holds its reactor, and
 * a call on another one may be waiting for a thread there. So every wait on a reactor polls them.
 */

#ifndef SODE_CLIENT_REACTOR_H
#define SODE_CLIENT_REACTOR_H

#include "spdk/queue.h"
#include "spdk/thread.h"

/* A thread that is bound to a reactor. It must never wait, nor call the application back. */
struct sode_tenant {
	struct spdk_thread *thread;
	LIST_ENTRY(sode_tenant) link;
};

/* Any thread may call these. Once it is removed, only the reactor itself polls the thread. */
void sode_reactor_add(uint32_t core, struct sode_tenant *tenant, struct spdk_thread *thread);
void sode_reactor_remove(uint32_t core, struct sode_tenant *tenant);

/*
 * Polls each thread of the caller's reactor once, if it is on one, and returns whether any had
 * work. It keeps the caller's error message.
 */
bool sode_reactor_drive(void);

/* The same, but gives up the CPU if there was no work. */
void sode_reactor_pause(void);

/* Takes a lock whose holder may be waiting for a thread on the caller's reactor. */
void sode_reactor_lock(pthread_mutex_t *lock);

/* pthread_cond_wait(), likewise. It waits for the signal only briefly, and on a reactor not at all.
 */
void sode_reactor_wait(pthread_cond_t *cond, pthread_mutex_t *lock);

#endif
