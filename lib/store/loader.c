/* SPDX-License-Identifier: BSD-3-Clause */

#include "store/loader.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

/* So that a short command, such as one get, never has to wait for a proof before it can end. */
#define WANTS_TO_LOAD 64

struct sode_loader {
	struct sode_conn *conn;
	const char *name;
	const char *object;
	size_t len;

	struct sode_program *_Atomic program;
	_Atomic uint64_t wants;
	pthread_t thread;
	bool has_thread;

	/* Held during the load. */
	pthread_mutex_t mutex;
	bool tried;
};

struct sode_loader *
sode_loader_create(struct sode_conn *conn, const char *name, const char *start, const char *end)
{
	struct sode_loader *loader = malloc(sizeof(*loader));

	if (loader != NULL) {
		*loader = (struct sode_loader){.conn = conn,
					       .name = name,
					       .object = start,
					       .len = end - start,
					       .mutex = PTHREAD_MUTEX_INITIALIZER};
	}
	return loader;
}

void
sode_loader_free(struct sode_loader *loader)
{
	if (loader == NULL) {
		return;
	}
	if (loader->has_thread) {
		pthread_join(loader->thread, NULL);
	}
	sode_program_free(loader->program);
	free(loader);
}

struct sode_program *
sode_loader_peek(struct sode_loader *loader)
{
	return loader->program;
}

struct sode_program *
sode_loader_wait(struct sode_loader *loader)
{
	struct sode_program_opts opts = {.size = sizeof(opts), .name = loader->name};
	struct sode_program *program = loader->program;

	if (program != NULL) {
		return program;
	}
	pthread_mutex_lock(&loader->mutex);
	if (!loader->tried &&
	    sode_program_load(loader->conn, loader->object, loader->len, &opts, &program) == 0) {
		loader->program = program;
	}
	loader->tried = true;
	pthread_mutex_unlock(&loader->mutex);
	return loader->program;
}

static void *
load(void *loader)
{
	return sode_loader_wait(loader);
}

void
sode_loader_want(struct sode_loader *loader)
{
	pthread_attr_t attr;
	sigset_t signals;

	if (loader->program != NULL || ++loader->wants != WANTS_TO_LOAD) {
		return;
	}
	sigfillset(&signals);
	pthread_attr_init(&attr);
	pthread_attr_setsigmask_np(&attr, &signals);
	loader->has_thread = pthread_create(&loader->thread, &attr, load, loader) == 0;
	pthread_attr_destroy(&attr);
}
