/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_UTIL_THREAD_H
#define SODE_UTIL_THREAD_H

#include <pthread.h>
#include <sched.h>
#include <stdint.h>

/*
 * Starts a POSIX thread that takes no signals. It runs on `cpus`, or with NULL where the caller
 * may. Returns 0 or a negative errno.
 */
int sode_thread_start(pthread_t *thread, const char *name, const cpu_set_t *cpus,
		      void *(*fn)(void *), void *arg);

/* pthread_cond_wait(), for at most `ms`. */
void sode_cond_wait_ms(pthread_cond_t *cond, pthread_mutex_t *lock, uint32_t ms);

#endif
