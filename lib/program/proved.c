/* SPDX-License-Identifier: BSD-3-Clause */

#include "program/proved.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A whole copy, since a hash would be one more thing to trust. */
struct proved {
	uint32_t count;
	uint32_t prefix_size;
	/* The cuts follow them. */
	struct bpf_insn insns[];
};

static struct {
	pthread_mutex_t lock;
	struct proved *kept[SODE_PROVED_KEPT];
	uint32_t oldest;
} g_proved = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool
is_copy(const struct proved *proved, const struct sode_confined *confined)
{
	uint32_t count = confined->count;

	return proved != NULL && proved->count == count &&
	       proved->prefix_size == confined->prefix_size &&
	       memcmp(proved->insns, confined->insns, count * sizeof(proved->insns[0])) == 0 &&
	       memcmp(proved->insns + count, confined->cuts, count) == 0;
}

static bool
recall(const struct sode_confined *confined)
{
	bool found = false;

	pthread_mutex_lock(&g_proved.lock);
	for (int i = 0; i < SODE_PROVED_KEPT && !found; i++) {
		found = is_copy(g_proved.kept[i], confined);
	}
	pthread_mutex_unlock(&g_proved.lock);
	return found;
}

/* Without the memory for it, the code is just proved again next time. */
static void
keep(const struct sode_confined *confined)
{
	size_t count = confined->count, bytes = count * sizeof(confined->insns[0]);
	struct proved *proved = malloc(sizeof(*proved) + bytes + count);

	if (proved == NULL) {
		return;
	}
	proved->count = confined->count;
	proved->prefix_size = confined->prefix_size;
	memcpy(proved->insns, confined->insns, bytes);
	memcpy(proved->insns + count, confined->cuts, count);

	pthread_mutex_lock(&g_proved.lock);
	free(g_proved.kept[g_proved.oldest]);
	g_proved.kept[g_proved.oldest] = proved;
	g_proved.oldest = (g_proved.oldest + 1) % SODE_PROVED_KEPT;
	pthread_mutex_unlock(&g_proved.lock);
}

int
sode_prove_once(const struct sode_confined *confined, uint32_t *insn)
{
	int rc = 0;

	if (!recall(confined) && (rc = sode_prove(confined, insn)) == 0) {
		keep(confined);
	}
	return rc;
}
