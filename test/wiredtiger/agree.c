/* SPDX-License-Identifier: BSD-3-Clause */

/* Seeded random operations from several threads, on a volume and in a local directory alike. */

#include <errno.h>
#include <pthread.h>

#include "test/wiredtiger/driver.h"

#define THREADS 3
#define KEYS_EACH 6000
#define OPERATIONS 5000
#define CONFIG "create,cache_size=2M"

enum operation {
	PUT,
	REMOVE,
	SEARCH,
	SEARCH_NEAR,
	TRUNCATE,
};

/* Each has keys of its own, so the sides agree whatever the order of the threads. */
struct worker {
	pthread_t thread;
	unsigned int number;
	unsigned int seed;
	unsigned int padding;
	const char *uri;
	WT_CURSOR *cursors[2];
};

static const char *
key_at(const struct worker *worker, unsigned int index, char key[TEXT_SIZE])
{
	/* Padding in front of the last digits keeps internal pages from shortening the key. */
	snprintf(key, TEXT_SIZE, "key%u.%03u%*s%02u", worker->number, index / 100,
		 index / 100 % 3 == 0 ? worker->padding : 0, "", index % 100);
	return key;
}

static int
truncate_from(const struct worker *worker, WT_CURSOR *start, unsigned int index)
{
	WT_CURSOR *stop = new_cursor(start->session, worker->uri, NULL);
	char key[TEXT_SIZE];
	int rc;

	stop->set_key(stop, key_at(worker, index + 40, key));
	rc = start->session->truncate(start->session, NULL, start, stop, NULL);
	OK(stop->close(stop));
	return rc;
}

/* The answer is the value of the first key that is not below this one, and the next two's. */
static int
scan(WT_CURSOR *cursor, char *answer)
{
	const char *value;
	int exact, rc = cursor->search_near(cursor, &exact);

	for (int i = 0; i < 3 && rc == 0; i++) {
		if ((i == 0 && exact >= 0) || (rc = cursor->next(cursor)) == 0) {
			OK(cursor->get_value(cursor, &value));
			snprintf(answer + strlen(answer), TEXT_SIZE / 4, "%s", value);
		}
	}
	return rc;
}

static int
attempt(const struct worker *worker, WT_CURSOR *cursor, enum operation operation,
	unsigned int index, const char *value, char *answer)
{
	char key[TEXT_SIZE];
	int rc;

	answer[0] = '\0';
	cursor->set_key(cursor, key_at(worker, index, key));
	switch (operation) {
	case PUT:
		cursor->set_value(cursor, value);
		return cursor->insert(cursor);
	case REMOVE:
		rc = cursor->remove(cursor);
		return rc == WT_NOTFOUND ? 0 : rc;
	case SEARCH:
		if ((rc = cursor->search(cursor)) == 0) {
			OK(cursor->get_value(cursor, &value));
			snprintf(answer, TEXT_SIZE, "%s", value);
		}
		return rc;
	case SEARCH_NEAR:
		return scan(cursor, answer);
	default:
		return truncate_from(worker, cursor, index);
	}
}

static void
compare(struct worker *worker, enum operation operation, unsigned int index)
{
	char value[TEXT_SIZE], answers[2][TEXT_SIZE];
	int len = rand_r(&worker->seed) % (index % 50 == 0 ? 1500 : 200), rc[2];

	snprintf(value, sizeof(value), "%d%*s", rand_r(&worker->seed), len, "");
	for (int side = 0; side < 2; side++) {
		WT_CURSOR *cursor = worker->cursors[side];

		/* A full cache rolls a call back. */
		do {
			rc[side] = attempt(worker, cursor, operation, index, value, answers[side]);
			OK(cursor->reset(cursor));
		} while (rc[side] == WT_ROLLBACK);
		OK(rc[side] == WT_NOTFOUND ? 0 : rc[side]);
	}
	CHECK(rc[0] == rc[1] && strcmp(answers[0], answers[1]) == 0);
}

static void *
load(void *worker)
{
	/* The last hundred never change, so that no scan reaches another thread's keys. */
	for (unsigned int i = 0; i < KEYS_EACH + 100; i++) {
		compare(worker, PUT, i);
	}
	return NULL;
}

static void *
mix(void *arg)
{
	struct worker *worker = arg;
	WT_SESSION *session = worker->cursors[0]->session;
	bool lsm = strncmp(worker->uri, "lsm:", 4) == 0;

	for (int i = 1; i <= OPERATIONS; i++) {
		int kind = rand_r(&worker->seed) % 1000, rc = 0;

		/* WiredTiger's truncation of an LSM tree can run past the range's end. */
		compare(worker,
			kind < 250	     ? PUT
			: kind < 300	     ? REMOVE
			: kind < 303 && !lsm ? TRUNCATE
			: kind < 400	     ? SEARCH_NEAR
					     : SEARCH,
			rand_r(&worker->seed) % KEYS_EACH);
		if (i % 500 == 0) {
			rc = session->checkpoint(session, NULL);
		}
		/* An LSM tree merges by itself, and a compaction would wait for it to be quiet. */
		if (rc == 0 && i == OPERATIONS / 2 && worker->number == 0 && !lsm) {
			rc = session->compact(session, worker->uri, NULL);
		}
		OK(rc == EBUSY || rc == WT_ROLLBACK ? 0 : rc);
	}
	return NULL;
}

static void
run_phase(const char *options, char **args, void *(*phase)(void *))
{
	WT_CONNECTION *sides[2] = {open_home(options, "db", CONFIG),
				   open_home(NULL, args[0], CONFIG)};
	struct worker workers[THREADS];
	char config[TEXT_SIZE];

	snprintf(config, sizeof(config), SMALL_PAGES STRINGS "%s", args[2]);
	for (int side = 0; side < 2 && phase == load; side++) {
		WT_SESSION *session = new_session(sides[side]);

		OK(session->create(session, args[1], config));
		if (strstr(config, "columns") != NULL) {
			OK(session->create(session, "index:t:values", "columns=(v)"));
		}
	}
	for (unsigned int i = 0; i < THREADS; i++) {
		workers[i] = (struct worker){.number = i,
					     .seed = i + THREADS * (phase == load),
					     .padding = strtoul(args[3], NULL, 10),
					     .uri = args[1]};
		for (int side = 0; side < 2; side++) {
			workers[i].cursors[side] =
				new_cursor(new_session(sides[side]), args[1], NULL);
		}
		OK(pthread_create(&workers[i].thread, NULL, phase, &workers[i]));
	}
	for (int i = 0; i < THREADS; i++) {
		OK(pthread_join(workers[i].thread, NULL));
	}
	for (int side = 0; side < 2; side++) {
		OK(sides[side]->close(sides[side], NULL));
	}
}

void
agree(const char *options, char **args)
{
	run_phase(options, args, load);
	run_phase(options, args, mix);
}
