/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/wiredtiger/driver.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#define URI "table:t"
#define KEYS 60000
#define TINY_CACHE "cache_size=1M"

static void
set_key(WT_CURSOR *cursor, unsigned int number)
{
	static char key[32];

	snprintf(key, sizeof(key), "key%09u", number);
	cursor->set_key(cursor, key);
}

static const char *
value_of(unsigned int number)
{
	static char value[128];

	snprintf(value, sizeof(value), "%100u", number);
	return value;
}

static int
put(WT_CURSOR *cursor, unsigned int number)
{
	set_key(cursor, number);
	cursor->set_value(cursor, value_of(number));
	return cursor->insert(cursor);
}

static int
get(WT_CURSOR *cursor, unsigned int number)
{
	const char *value;
	int rc;

	set_key(cursor, number);
	if ((rc = cursor->search(cursor)) == 0) {
		OK(cursor->get_value(cursor, &value));
		CHECK(strcmp(value, value_of(number)) == 0);
		OK(cursor->reset(cursor));
	}
	return rc;
}

static WT_CURSOR *
create_table(WT_CONNECTION *connection, const char *pages)
{
	WT_SESSION *session = new_session(connection);
	char config[TEXT_SIZE];

	snprintf(config, sizeof(config), STRINGS "%s", pages);
	OK(session->create(session, URI, config));
	return new_cursor(session, URI, NULL);
}

/*
 * The commits have timestamps, which then also lie among the internal pages' cells. The cache is
 * too large for eviction's threads to start, so the file does not depend on their timing.
 */
static void
fill(const char *options, const char *pages)
{
	WT_CONNECTION *connection = open_home(options, "db", "create,cache_size=2G");
	WT_CURSOR *cursor = create_table(connection, pages);
	WT_SESSION *session = cursor->session;
	char stamp[64];

	OK(connection->set_timestamp(connection, "oldest_timestamp=1"));
	for (unsigned int i = 0; i < KEYS; i++) {
		snprintf(stamp, sizeof(stamp), "commit_timestamp=%x", i + 2);
		OK(session->begin_transaction(session, NULL));
		OK(put(cursor, i));
		OK(session->commit_transaction(session, stamp));
	}
	OK(connection->close(connection, "use_timestamp=false"));
}

static void
get_scattered(WT_CURSOR *cursor, unsigned int gets)
{
	static unsigned int seed;

	while (gets-- > 0) {
		OK(get(cursor, rand_r(&seed) % KEYS));
	}
}

/* The program takes just the way that WiredTiger does, with any number of jobs. */
static void
trips(const char *options, char **args)
{
	static const char *const settings[] = {"jobs=0", "jobs=1", "jobs=4,placement=device",
					       "jobs=16", "jobs=3,placement=host"};

	fill(options, args[0]);
	for (size_t i = 0; i < sizeof(settings) / sizeof(settings[0]); i++) {
		WT_CONNECTION *connection = open_home(options, "db", "cache_size=100M");
		WT_CURSOR *cursor = new_cursor(new_session(connection), URI, NULL);
		uint64_t plain, chains;

		OK(sode_wiredtiger_reconfigure(connection, settings[i]));
		OK(get(cursor, KEYS - 1));
		plain = count(connection, "plain-reads");
		OK(get(cursor, 0));
		get_scattered(cursor, 500);
		chains = count(connection, "chains");
		CHECK(count(connection, "plain-reads") == plain && chains > 100);
		CHECK(count(connection, "served-reads") == count(connection, "prefetched-blocks"));
		CHECK(count(connection, "served-reads") > chains);
		if (strstr(settings[i], "device") != NULL) {
			/* The map's upload takes one, and so does a reply that is longer than
			 * before. */
			CHECK(count(connection, "round-trips") < chains * 1.1);
		} else if (strstr(settings[i], "host") != NULL) {
			CHECK(count(connection, "device-hops") == 0);
		}

		CHECK(sode_wiredtiger_reconfigure(connection, "pushdown=off,jobs=17") == EINVAL);
		get_scattered(cursor, 100);
		CHECK(count(connection, "chains") > chains);
		chains = count(connection, "chains");
		OK(sode_wiredtiger_reconfigure(connection, "pushdown=off"));
		get_scattered(cursor, 100);
		CHECK(count(connection, "chains") == chains);
		CHECK(sode_wiredtiger_get_counter(connection, "chain", &chains) == ENOENT);
		OK(connection->close(connection, NULL));
	}
}

/* With `auto`: large pages never need the program, and small ones get it in the background. */
static void
learn(const char *options, char **args)
{
	WT_CONNECTION *connection;
	WT_CURSOR *cursor;

	fill(options, args[0]);
	connection = open_home(options, "db", TINY_CACHE);
	cursor = new_cursor(new_session(connection), URI, NULL);
	get_scattered(cursor, 2000);
	while (*args[0] != '\0' && count(connection, "served-reads") < 100) {
		get_scattered(cursor, 10);
		usleep(1000);
	}
	OK(connection->close(connection, NULL));
}

/* Prints the number of each write once it is synced, until one fails. It can stall at one. */
static void
write_synced(const char *options, char **args)
{
	WT_CURSOR *cursor = create_table(open_home(options, "db", args[0]), SMALL_PAGES);

	/* WiredTiger aborts when it cannot write its log. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	for (unsigned int i = 0; put(cursor, i) == 0; i++) {
		printf("%u\n", i);
		fflush(stdout);
		if (args[1] != NULL && i == strtoul(args[1], NULL, 10)) {
			pause();
		}
		if (i % 300 == 299 && cursor->session->checkpoint(cursor->session, NULL) != 0) {
			break;
		}
	}
	_exit(0);
}

static void
verify(const char *options, char **args)
{
	WT_CONNECTION *connection = open_home(options, "db", args[0]);
	WT_CURSOR *cursor = new_cursor(new_session(connection), URI, NULL);
	int rc = 0;

	for (unsigned int i = 0; rc == 0 && i <= strtoul(args[1], NULL, 10); i++) {
		rc = get(cursor, i);
	}
	OK(connection->close(connection, NULL) ?: rc);
}

static void
make(const char *options, char **args)
{
	fill(options, SMALL_PAGES);
}

/* Prints how far it got. It ends at the checkpoint that does not fit. */
static void
overfill(const char *options, char **args)
{
	WT_CONNECTION *connection = open_home(options, "db", "create");
	WT_CURSOR *cursor = create_table(connection, "");
	unsigned int written = 0;
	int rc = 0;

	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	while (rc == 0) {
		for (int i = 0; i < 5000; i++) {
			OK(put(cursor, written++));
		}
		if ((rc = cursor->session->checkpoint(cursor->session, NULL)) == 0) {
			printf("%u\n", written - 1);
			fflush(stdout);
		}
	}
	_exit(0);
}

static void
sharing(const char *options, char **args)
{
	WT_CONNECTION *first = open_home(options, "a/one", "create"), *second, *again;

	/* WiredTiger itself would catch only the same spelling. */
	CHECK(try_open(options, "/a//two/../one/.", "create", &again) == EBUSY);
	second = open_home(options, "a/two", "create");
	OK(put(create_table(first, ""), 1));
	OK(put(create_table(second, ""), 2));
	OK(first->close(first, NULL));
	again = open_home(options, "/a//two/../one/.", "");
	OK(get(new_cursor(new_session(again), URI, NULL), 1));
	CHECK(get(new_cursor(new_session(second), URI, NULL), 1) == WT_NOTFOUND);
	OK(second->close(second, NULL));
	OK(again->close(again, NULL));
}

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(const char *options, char **args);
	} scenarios[] = {
		{"agree", agree},
		{"trips", trips},
		{"learn", learn},
		{"write", write_synced},
		{"verify", verify},
		{"make", make},
		{"overfill", overfill},
		{"sharing", sharing},
		{"stale", stale},
		{"obey", obey},
		{"power-write", power_write},
		{"power-check", power_check},
	};

	for (size_t i = 0; argc >= 3 && i < sizeof(scenarios) / sizeof(scenarios[0]); i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			scenarios[i].run(strcmp(argv[2], "stock") != 0 ? argv[2] : NULL, argv + 3);
			return 0;
		}
	}
	return 2;
}
