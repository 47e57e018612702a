/* SPDX-License-Identifier: BSD-3-Clause */

#include "stats/statement.h"

#include "spdk/string.h"

static void
clean_text(char *text, size_t size)
{
	size_t len = strnlen(text, size - 1);

	memset(text + len, 0, size - len);
	for (size_t i = 0; i < len; i++) {
		if (text[i] < ' ' || text[i] > '~') {
			text[i] = '?';
		}
	}
}

void
sode_statement_clean(struct sode_statement *statement)
{
	clean_text(statement->name, sizeof(statement->name));
	clean_text(statement->events.reason, sizeof(statement->events.reason));
	for (int i = 0; i < SODE_MAX_EVENTS; i++) {
		clean_text(statement->events.names[i], SODE_EVENT_NAME_SIZE);
	}
}

bool
sode_statement_is_empty(const struct sode_statement *statement)
{
	return spdk_mem_all_zero(statement->figures, sizeof(statement->figures));
}

/* Counts are not given up for a statement that has none. */
static void
adopt_events(struct sode_statement *sum, const struct sode_statement *more)
{
	uint64_t *counts = &sum->figures[SODE_FIGURE_COUNTED_HOPS];

	if (memcmp(&sum->events, &more->events, sizeof(sum->events)) != 0 &&
	    (counts[0] == 0 || more->figures[SODE_FIGURE_COUNTED_HOPS] != 0)) {
		sum->events = more->events;
		memset(counts, 0, (1 + SODE_MAX_EVENTS) * sizeof(*counts));
	}
}

void
sode_statement_add(struct sode_statement *sum, const struct sode_statement *more)
{
	adopt_events(sum, more);
	for (int i = 0; i < SODE_FIGURES; i++) {
		if (__builtin_add_overflow(sum->figures[i], more->figures[i], &sum->figures[i])) {
			sum->figures[i] = UINT64_MAX;
		}
	}
}

void
sode_statement_subtract(struct sode_statement *statement, const struct sode_statement *earlier)
{
	for (int i = 0; i < SODE_FIGURES; i++) {
		statement->figures[i] -= earlier->figures[i];
	}
}
