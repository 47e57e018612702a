/* SPDX-License-Identifier: BSD-3-Clause */

#include "util/extension.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

static struct {
	void *library;
	char *path;
} g_extensions[SODE_MAX_EXTENSIONS];
static atomic_uint g_count;
static pthread_mutex_t g_load_lock = PTHREAD_MUTEX_INITIALIZER;

uint32_t
sode_extension_count(void)
{
	return g_count;
}

const char *
sode_extension_path(uint32_t index)
{
	return g_extensions[index].path;
}

static int
initialize(void *library)
{
	int (*const *init)(void) = dlsym(library, "sode_extension_v1");
	int rc;

	if (init == NULL) {
		return sode_fail(-ENOEXEC, "it has no SODE_EXTENSION()");
	}
	sode_set_error("%s", "");
	rc = (*init)();
	if (rc != 0 && sode_last_error()[0] == '\0') {
		sode_set_error("it returned %d%s%s", rc, rc < 0 ? ", " : "",
			       rc < 0 ? strerror(-rc) : "");
	}
	return rc > 0 ? -ENOEXEC : rc;
}

/* It is never closed, since even one that fails may have registered something. */
static int
load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	char *copy;
	int rc;

	if (library == NULL) {
		return sode_fail(-ENOEXEC, "%s", dlerror());
	}
	for (uint32_t i = 0; i < g_count; i++) {
		if (g_extensions[i].library == library) {
			return 0;
		}
	}
	if (g_count == SODE_MAX_EXTENSIONS) {
		return sode_fail(-ENOSPC, "there are %d already", SODE_MAX_EXTENSIONS);
	}
	if ((rc = initialize(library)) != 0) {
		return rc;
	}
	if ((copy = strdup(path)) == NULL) {
		return sode_fail_nomem();
	}
	g_extensions[g_count].library = library;
	g_extensions[g_count].path = copy;
	g_count++;
	return 0;
}

int
sode_extension_load(const char *path)
{
	char *absolute;
	int rc;

	if (path == NULL) {
		return sode_fail_null();
	}
	/* dlopen() would search for a name without a slash. */
	absolute = realpath(path, NULL);
	if (absolute == NULL) {
		rc = -errno;
		sode_set_error("%s", strerror(-rc));
	} else {
		pthread_mutex_lock(&g_load_lock);
		rc = load(absolute);
		pthread_mutex_unlock(&g_load_lock);
		free(absolute);
	}
	return rc != 0 ? sode_fail(rc, "cannot load the extension %s: %s", path, sode_last_error())
		       : 0;
}
