/* SPDX-License-Identifier: BSD-3-Clause */

#include "util/thread.h"

#include <signal.h>
#include <string.h>

#include "util/error.h"

int
sode_thread_start(pthread_t *thread, const char *name, const cpu_set_t *cpus, void *(*fn)(void *),
		  void *arg)
{
	pthread_attr_t attr;
	sigset_t signals;
	int rc;

	sigfillset(&signals);
	pthread_attr_init(&attr);
	rc = pthread_attr_setsigmask_np(&attr, &signals);
	if (rc == 0 && cpus != NULL) {
		rc = pthread_attr_setaffinity_np(&attr, sizeof(*cpus), cpus);
	}
	if (rc == 0) {
		rc = pthread_create(thread, &attr, fn, arg);
	}
	pthread_attr_destroy(&attr);
	if (rc != 0) {
		return sode_fail(-rc, "cannot start the thread %s: %s", name, strerror(rc));
	}
	pthread_setname_np(*thread, name);
	return 0;
}

void
sode_cond_wait_ms(pthread_cond_t *cond, pthread_mutex_t *lock, uint32_t ms)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_nsec += (long)ms * 1000000;
	until.tv_sec += until.tv_nsec / 1000000000;
	until.tv_nsec %= 1000000000;
	pthread_cond_clockwait(cond, lock, CLOCK_MONOTONIC, &until);
}
