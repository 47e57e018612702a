/* SPDX-License-Identifier: BSD-3-Clause */

#include "program/helper.h"

#include <pthread.h>
#include <stdatomic.h>

#include "sode/bpf.h"
#include "util/error.h"

#define BUILT_IN_HELPERS 1

static struct sode_helper g_helpers[BUILT_IN_HELPERS + SODE_MAX_APP_HELPERS] = {
	{SODE_HELPER_PRINTF, sode_helper_printf, NULL},
};
static atomic_uint g_count = BUILT_IN_HELPERS;
static pthread_mutex_t g_register_lock = PTHREAD_MUTEX_INITIALIZER;

const struct sode_helper *
sode_helper_find(uint32_t number)
{
	for (uint32_t i = 0; i < g_count; i++) {
		if (g_helpers[i].number == number) {
			return &g_helpers[i];
		}
	}
	return NULL;
}

int
sode_helper_register(uint32_t number, sode_helper_fn fn, void *arg)
{
	int rc = 0;

	if (number < SODE_FIRST_APP_HELPER || number > INT32_MAX || fn == NULL) {
		return sode_fail(-EINVAL, "a helper needs a function and a number from %d to %d",
				 SODE_FIRST_APP_HELPER, INT32_MAX);
	}
	pthread_mutex_lock(&g_register_lock);
	if (sode_helper_find(number) != NULL) {
		rc = sode_fail(-EEXIST, "helper %u exists", number);
	} else if (g_count == BUILT_IN_HELPERS + SODE_MAX_APP_HELPERS) {
		rc = sode_fail(-ENOSPC, "there are %d helpers already", SODE_MAX_APP_HELPERS);
	} else {
		g_helpers[g_count] = (struct sode_helper){number, fn, arg};
		g_count++;
	}
	pthread_mutex_unlock(&g_register_lock);
	return rc;
}

void *
sode_call_memory(struct sode_call *call, uint64_t pointer, uint64_t length)
{
	void *bytes = call->reach(call, pointer, length);

	if (bytes == NULL && call->exit == SODE_EXIT_RETURN) {
		call->exit = SODE_EXIT_BAD_CALL;
		call->bad_pointer = pointer;
		call->bad_length = length;
	}
	return bytes;
}

bool
sode_call_charge(struct sode_call *call, uint64_t fuel)
{
	if (fuel <= call->fuel) {
		call->fuel -= fuel;
		return true;
	}
	if (call->exit == SODE_EXIT_RETURN) {
		call->exit = SODE_EXIT_NO_FUEL;
	}
	return false;
}
