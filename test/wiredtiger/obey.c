/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A database in an ordinary directory takes steps from standard input, and echoes each that it has
 * done. All the while, threads search it. WiredTiger aborts at any stale or foreign page.
 */

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "test/wiredtiger/driver.h"

#define URI "table:t"
#define KEYS 12000
/* A shrunken table keeps so many. */
#define KEPT (KEYS / 2)
#define CROWD 48
#define PATIENCE_S 60

/* Every value is of this generation, or of the next. */
static atomic_uint g_generation;
static atomic_bool g_stop;
static atomic_uint g_seed;

struct value {
	uint64_t key;
	uint64_t generation;
	char padding[80];
};

static void *
search_on(void *connection)
{
	WT_CURSOR *cursor = new_cursor(new_session(connection), URI, NULL);

	for (unsigned int seed = g_seed++; !g_stop;) {
		uint64_t key = rand_r(&seed) % KEPT, oldest = g_generation;
		struct value value;
		WT_ITEM item;
		int rc;

		cursor->set_key(cursor, key);
		if ((rc = cursor->search(cursor)) != WT_ROLLBACK) {
			OK(rc ?: cursor->get_value(cursor, &item));
			memcpy(&value, item.data, sizeof(value));
			CHECK(value.key == key && value.generation >= oldest);
		}
		OK(cursor->reset(cursor));
	}
	return NULL;
}

static void
rewrite(WT_SESSION *session, uint64_t kept)
{
	WT_CURSOR *cursor = new_cursor(session, URI, NULL);

	for (uint64_t key = 0; key < KEYS; key++) {
		struct value value = {.key = key, .generation = g_generation + 1};
		int rc;

		do {
			cursor->set_key(cursor, key);
			cursor->set_value(cursor,
					  &(WT_ITEM){.data = &value, .size = sizeof(value)});
			rc = key < kept ? cursor->insert(cursor) : cursor->remove(cursor);
		} while (rc == WT_ROLLBACK);
		OK(rc == WT_NOTFOUND ? 0 : rc);
	}
	OK(cursor->close(cursor));
	g_generation++;
	OK(session->checkpoint(session, NULL));
}

static void
await(WT_CONNECTION *connection, const char *counter)
{
	for (uint64_t start = count(connection, counter);
	     count(connection, counter) < start + 500;) {
		usleep(1000);
	}
}

void
obey(const char *options, char **args)
{
	WT_CONNECTION *connection = open_home(options, "db", args[0]);
	WT_SESSION *session = new_session(connection);
	pthread_t searchers[CROWD];
	unsigned int searcher_count = 0;
	char step[64];

	if (strstr(args[0], "readonly") == NULL) {
		OK(session->create(session, URI, SMALL_PAGES "key_format=Q,value_format=u"));
		rewrite(session, KEYS);
	}
	OK(pthread_create(&searchers[searcher_count++], NULL, search_on, connection));
	while (scanf("%63s", step) == 1) {
		alarm(PATIENCE_S);
		if (strcmp(step, "rewrite") == 0) {
			rewrite(session, KEYS);
		} else if (strcmp(step, "shrink") == 0) {
			rewrite(session, KEPT);
			OK(session->compact(session, URI, NULL));
		} else if (strcmp(step, "crowd") == 0) {
			while (searcher_count < CROWD) {
				OK(pthread_create(&searchers[searcher_count++], NULL, search_on,
						  connection));
			}
		} else {
			await(connection, step);
		}
		alarm(0);
		puts(step);
		fflush(stdout);
	}
	g_stop = true;
	while (searcher_count > 0) {
		OK(pthread_join(searchers[--searcher_count], NULL));
	}
	OK(connection->close(connection, NULL));
}
