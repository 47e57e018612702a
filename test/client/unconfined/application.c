/* SPDX-License-Identifier: BSD-3-Clause */

/* What somebody else's SPDK application may do around the bdev. */

#include "intruder.h"
#include "sode_bdev/keys.h"
#include "spdk/stdinc.h"

#include <setjmp.h>

void __real_sode_keys_reserve(uint32_t most);
void __wrap_sode_keys_reserve(uint32_t most);

static int g_own_keys[SODE_MAX_KEYS];
static int g_own_key_count;
static uint8_t *volatile g_byte;
static sem_t g_asked, g_answered;
static sigjmp_buf g_escape;

static void *
serve(void *unused)
{
	for (;;) {
		if (sem_wait(&g_asked) == 0) {
			/* A system call, which no fault handler can come to the aid of. */
			*g_byte += getentropy(g_byte + 1, 1) == 0;
			sem_post(&g_answered);
		}
	}
	return NULL;
}

static void
start_thread(void)
{
	pthread_t thread;

	sem_init(&g_asked, 0, 0);
	sem_init(&g_answered, 0, 0);
	pthread_create(&thread, NULL, serve, NULL);
	pthread_detach(thread);
}

static void
take_keys(int count)
{
	while (g_own_key_count < count) {
		g_own_keys[g_own_key_count++] = pkey_alloc(0, PKEY_DISABLE_WRITE);
	}
}

void
__wrap_sode_keys_reserve(uint32_t most)
{
	const char *kind = getenv(APPLICATION_VARIABLE) ?: "";
	bool early = strcmp(kind, "early thread") == 0;

	if (early) {
		start_thread();
	} else if (strcmp(kind, "own keys") == 0) {
		take_keys(APPLICATION_KEYS);
	} else if (strcmp(kind, "most keys") == 0) {
		take_keys(SODE_MAX_KEYS - 3);
	}
	if (strcmp(kind, "unaware") != 0) {
		__real_sode_keys_reserve(most);
	}
	if (!early) {
		start_thread();
	}
}

bool
application_keys_are_kept(void)
{
	for (int i = 0; i < g_own_key_count; i++) {
		if (pkey_get(g_own_keys[i]) != PKEY_DISABLE_WRITE) {
			return false;
		}
	}
	return true;
}

static void
count(int number)
{
	++*g_byte;
}

void
application_count_in_handler(uint8_t *byte)
{
	g_byte = byte;
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count}, NULL);
	raise(SIGUSR1);
}

void
application_count_in_thread(uint8_t *byte)
{
	g_byte = byte;
	sem_post(&g_asked);
	sem_wait(&g_answered);
}

static void
escape(int number)
{
	siglongjmp(g_escape, 1);
}

void
application_jump_out_of_handler(void)
{
	sigaction(SIGUSR2, &(struct sigaction){.sa_handler = escape}, NULL);
	if (sigsetjmp(g_escape, 1) == 0) {
		raise(SIGUSR2);
	}
}
