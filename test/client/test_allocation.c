/* SPDX-License-Identifier: BSD-3-Clause */

/* A client allocates nothing on the I/O path. The linker sends each allocator through here. */

#include "support/chains.h"

/* Only the thread that runs chains counts: the lease is renewed by another. */
static __thread uint64_t t_allocations;

#define COUNT_CALLS(type, name, params, args)                                                      \
	type __real_##name params;                                                                 \
	type __wrap_##name params;                                                                 \
	type __wrap_##name params                                                                  \
	{                                                                                          \
		t_allocations++;                                                                   \
		return __real_##name args;                                                         \
	}

/* clang-format off */
COUNT_CALLS(void *, malloc, (size_t a), (a))
COUNT_CALLS(void *, calloc, (size_t a, size_t b), (a, b))
COUNT_CALLS(void *, realloc, (void *a, size_t b), (a, b))
COUNT_CALLS(void *, aligned_alloc, (size_t a, size_t b), (a, b))
COUNT_CALLS(int, posix_memalign, (void **a, size_t b, size_t c), (a, b, c))
COUNT_CALLS(char *, strdup, (const char *a), (a))
COUNT_CALLS(void *, mmap, (void *a, size_t b, int c, int d, int e, off_t f), (a, b, c, d, e, f))
/* Under spdk_malloc() and its kin. */
COUNT_CALLS(void *, rte_malloc_socket, (const char *a, size_t b, unsigned c, int d), (a, b, c, d))
COUNT_CALLS(void *, rte_zmalloc_socket, (const char *a, size_t b, unsigned c, int d), (a, b, c, d))
/* clang-format on */

#define WALKS 40

static void
run_everything(struct sode_queue *queue, struct walk *walks[WALKS])
{
	struct outcome outcomes[WALKS] = {0};
	static char buf[20000];

	for (int i = 0; i < WALKS; i++) {
		assert_ok(sode_submit(queue, &walks[i]->request, record_outcome, &outcomes[i]));
	}
	for (int i = 0; i < WALKS; i++) {
		queue_wait_for(queue, &outcomes[i]);
		assert_null(walk_mismatch(walks[i], outcomes[i].status));
	}
	for (int i = 0; i < WALKS; i += 3) {
		assert_null(walk_mismatch(walks[i], sode_run(&walks[i]->request)));
	}
	assert_int_equal(sode_pread(g_world.files[0], buf, sizeof(buf), 1), sizeof(buf));
}

static void
warm_chains_and_reads_allocate_nothing(void **state)
{
	struct sode_queue *queue;
	struct walk *walks[WALKS];

	t_allocations = 0;
	queue = queue_create(0);
	/* This shows that the library's calls are counted. */
	assert_true(t_allocations > 0);
	for (int i = 0; i < WALKS; i++) {
		struct walk_shape shape = walk_random_shape(i, WALK_FILES);

		walks[i] = walk_create(&g_world, &shape, g_placements[i % 5]);
	}
	run_everything(queue, walks);

	t_allocations = 0;
	for (int round = 0; round < 3; round++) {
		run_everything(queue, walks);
	}
	assert_int_equal(t_allocations, 0);

	sode_queue_destroy(queue);
	FOR_EACH(walk, walks) {
		walk_free(*walk);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(warm_chains_and_reads_allocate_nothing),
	};

	return rig_run("allocation", tests, world_setup, world_teardown) != 0;
}
