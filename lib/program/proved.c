/* SPDX-License-Identifier: BSD-3-Clause */

#include "program/proved.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "program/proof_dir.h"
#include "util/error.h"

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

static size_t
size_of(uint32_t count)
{
	return sizeof(struct proved) + count * (sizeof(struct bpf_insn) + sizeof(bool));
}

static struct proved *
copy_of(const struct sode_confined *confined)
{
	uint32_t count = confined->count;
	struct proved *copy = malloc(size_of(count));

	if (copy != NULL) {
		copy->count = count;
		copy->prefix_size = confined->prefix_size;
		memcpy(copy->insns, confined->insns, count * sizeof(copy->insns[0]));
		memcpy(copy->insns + count, confined->cuts, count);
	}
	return copy;
}

static bool
recall(const struct proved *copy)
{
	bool found = false;

	pthread_mutex_lock(&g_proved.lock);
	for (int i = 0; i < SODE_PROVED_KEPT && !found; i++) {
		const struct proved *kept = g_proved.kept[i];

		found = kept != NULL && kept->count == copy->count &&
			memcmp(kept, copy, size_of(copy->count)) == 0;
	}
	pthread_mutex_unlock(&g_proved.lock);
	return found;
}

static void
keep(struct proved *copy)
{
	pthread_mutex_lock(&g_proved.lock);
	free(g_proved.kept[g_proved.oldest]);
	g_proved.kept[g_proved.oldest] = copy;
	g_proved.oldest = (g_proved.oldest + 1) % SODE_PROVED_KEPT;
	pthread_mutex_unlock(&g_proved.lock);
}

static int
prove_unless_shared(const struct sode_confined *confined, const struct proved *copy, uint32_t *insn)
{
	size_t size = size_of(copy->count);
	int dir, rc = sode_proof_dir_open(&dir);

	if (dir < 0) {
		return rc != 0 ? rc : sode_prove(confined, insn);
	}
	if (!sode_proof_dir_has(dir, copy, size) && (rc = sode_prove(confined, insn)) == 0) {
		sode_proof_dir_add(dir, copy, size);
	}
	close(dir);
	return rc;
}

int
sode_prove_once(const struct sode_confined *confined, uint32_t *insn)
{
	struct proved *copy = copy_of(confined);
	int rc = 0;

	if (copy == NULL) {
		return sode_fail_nomem();
	}
	if (!recall(copy) && (rc = prove_unless_shared(confined, copy, insn)) == 0) {
		keep(copy);
		return 0;
	}
	free(copy);
	return rc;
}
