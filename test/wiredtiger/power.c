/* SPDX-License-Identifier: BSD-3-Clause */

/* The two halves of test/stress/test_power.py. */

#include "test/power_workload.h"
#include "test/wiredtiger/driver.h"

#define URI "table:t"
/* It evicts, and starts a new log file every hundred changes. */
#define BUSY "create,cache_size=1M,log=(enabled,file_max=100K)"
#define CHECKPOINT_EVERY 70

static WT_CURSOR *
open_table(WT_CONNECTION *connection)
{
	WT_SESSION *session = new_session(connection);

	OK(session->create(session, URI, STRINGS "leaf_page_max=16K"));
	return new_cursor(session, URI, NULL);
}

static void
store(WT_CURSOR *cursor, const char *key, const char *value)
{
	int rc;

	cursor->set_key(cursor, key);
	cursor->set_value(cursor, value);
	rc = value[0] != '\0' ? cursor->insert(cursor) : cursor->remove(cursor);
	OK(rc == WT_NOTFOUND ? 0 : rc);
}

static void
apply(WT_CURSOR *cursor, unsigned int number)
{
	struct power_change change = power_change_of(number);
	WT_SESSION *session = cursor->session;
	char text[16];

	snprintf(text, sizeof(text), "%u", number);
	OK(session->begin_transaction(session, NULL));
	store(cursor, change.key, change.value);
	store(cursor, POWER_COUNT_KEY, text);
	OK(session->commit_transaction(session, power_is_synced(number) ? "sync=on" : "sync=off"));
}

void
power_write(const char *options, char **args)
{
	WT_CONNECTION *connection = open_home(options, "db", BUSY);
	WT_CURSOR *cursor = open_table(connection);

	for (unsigned int number = 1; number <= strtoul(args[0], NULL, 10); number++) {
		apply(cursor, number);
		if (power_is_synced(number)) {
			power_acknowledge(number);
		}
		if (number % CHECKPOINT_EVERY == 0) {
			OK(cursor->session->checkpoint(cursor->session, NULL));
		}
	}
	OK(connection->close(connection, NULL));
}

/* Empty if the key is missing. */
static const char *
fetch(WT_CURSOR *cursor, const char *key)
{
	const char *value = "";
	int rc;

	cursor->set_key(cursor, key);
	if ((rc = cursor->search(cursor)) != WT_NOTFOUND) {
		OK(rc ?: cursor->get_value(cursor, &value));
	}
	return value;
}

static unsigned int
check_contents(WT_CURSOR *cursor)
{
	unsigned int changes = strtoul(fetch(cursor, POWER_COUNT_KEY), NULL, 10);
	int keys = changes > 0, rc;

	for (unsigned int number = power_oldest(changes); number <= changes; number++) {
		struct power_change change = power_change_of(number);

		CHECK(strcmp(fetch(cursor, change.key), change.value) == 0);
		keys += change.value[0] != '\0';
	}
	OK(cursor->reset(cursor));
	while ((rc = cursor->next(cursor)) == 0) {
		keys--;
	}
	CHECK(rc == WT_NOTFOUND && keys == 0);
	return changes;
}

void
power_check(const char *options, char **args)
{
	char line[64];

	while (fgets(line, sizeof(line), stdin) != NULL) {
		WT_CONNECTION *connection = open_home(options, "db", BUSY);
		WT_CURSOR *cursor = open_table(connection);
		unsigned int changes = check_contents(cursor);

		apply(cursor, changes + 1);
		OK(connection->close(connection, NULL));
		printf("%u\n", changes);
		fflush(stdout);
	}
}
