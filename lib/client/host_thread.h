/* SPDX-License-Identifier: BSD-3-Clause */

/* An SPDK thread on the host, and who polls it: its caller, a POSIX thread, or a reactor. */

#ifndef SODE_CLIENT_HOST_THREAD_H
#define SODE_CLIENT_HOST_THREAD_H

#include "client/reactor.h"
#include "spdk/thread.h"

/* In place of a core: the thread runs when, and where, its user drives it. */
#define SODE_CALLERS_CORE UINT64_MAX

/* One thread at a time may use it. */
struct sode_host_thread {
	struct spdk_thread *thread;
	uint64_t core;
	pthread_t pthread;
	struct sode_tenant tenant;
};

/* It is named `prefix`, followed by a serial number. */
int sode_host_thread_start(struct sode_host_thread *host, const char *prefix, uint64_t core);

/* Nothing may be left registered on it. One that is all zeros is allowed. */
void sode_host_thread_stop(struct sode_host_thread *host);

/* Polls it once, unless something else is doing that on another core. */
void sode_host_thread_drive(struct sode_host_thread *host);

/* Runs `fn` on it, and waits. */
void sode_host_thread_call(struct sode_host_thread *host, spdk_msg_fn fn, void *arg);

uint64_t sode_host_thread_busy_ns(struct sode_host_thread *host);

#endif
