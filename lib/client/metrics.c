/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/metrics.h"

#include "client/conn.h"
#include "spdk/util.h"
#include "stats/exposition.h"

#define PREFIX "sode_client_"

enum conn_figure {
	CONNECTED,
	WIRE_VERSION,
	PUSHDOWN,
	RECONNECTS
};

struct metric {
	const char *name;
	/* An enum conn_figure or an enum sode_figure. */
	int figure;
	const char *help;
};

static const struct metric g_conn_metrics[] = {
	{"connected", CONNECTED, "Whether the target is there."},
	{"wire_version", WIRE_VERSION, "The version agreed with the target, or 0."},
	{"pushdown", PUSHDOWN, "Whether the target is there and has pushdown on."},
	{"reconnects_total", RECONNECTS, "Times that the connection was made again."},
};

static const struct metric g_program_metrics[] = {
	{"chains_total", SODE_FIGURE_CHAINS, "Chains, pulls and scans that completed."},
	{"failed_chains_total", SODE_FIGURE_FAILED_CHAINS, "Those of them that failed."},
	{"device_hops_total", SODE_FIGURE_DEVICE_HOPS, "Hops and chunks that the device ran."},
	{"host_hops_total", SODE_FIGURE_HOST_HOPS, "Hops and chunks that this process ran."},
	{"reverse_offloads_total", SODE_FIGURE_REVERSE_OFFLOADS,
	 "Hops that the device handed over."},
	{"retries_total", SODE_FIGURE_RETRIES, "Fresh starts because a file had changed."},
	{"program_misses_total", SODE_FIGURE_PROGRAM_MISSES,
	 "Uploads of a program that the device lacked."},
	{"map_misses_total", SODE_FIGURE_MAP_MISSES, "Uploads of maps that the device lacked."},
};

/* A connection, or one of its programs. */
struct row {
	char target[256];
	char connection[24];
	/* Empty for a connection. */
	char id[17];
	struct sode_statement statement;
};

/* The format wants each family's samples together, so all are read first. */
struct table {
	struct row *rows;
	size_t count;
	bool failed;
	/* What the next rows are made from. */
	struct row next;
};

static pthread_mutex_t g_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, sode_conn) g_conns;
static uint64_t g_last_number;

void
sode_metrics_add(struct sode_conn *conn)
{
	pthread_mutex_lock(&g_lock);
	conn->number = ++g_last_number;
	LIST_INSERT_HEAD(&g_conns, conn, link);
	pthread_mutex_unlock(&g_lock);
}

void
sode_metrics_remove(struct sode_conn *conn)
{
	pthread_mutex_lock(&g_lock);
	if (conn->number != 0) {
		LIST_REMOVE(conn, link);
	}
	pthread_mutex_unlock(&g_lock);
}

static void
add_row(struct table *table)
{
	struct row *rows = reallocarray(table->rows, table->count + 1, sizeof(*rows));

	if (rows == NULL) {
		table->failed = true;
		return;
	}
	table->rows = rows;
	rows[table->count++] = table->next;
}

static void
add_program(const struct sode_books *books, void *arg)
{
	struct table *table = arg;

	snprintf(table->next.id, sizeof(table->next.id), "%016" PRIx64, books->own.program);
	table->next.statement = books->own;
	add_row(table);
}

/* Without its keys' paths. A path need not be UTF-8, which a label must be. */
static void
name_target(struct row *row, const struct sode_conn *conn)
{
	size_t len = strcspn(conn->name, conn->trid.trtype == SPDK_NVME_TRANSPORT_TCP ? "?" : "");

	for (size_t i = 0; conn->has_target && i < spdk_min(len, sizeof(row->target) - 1); i++) {
		row->target[i] = isascii(conn->name[i]) ? conn->name[i] : (char)'?';
	}
}

static void
add_conn(struct table *table, struct sode_conn *conn)
{
	struct sode_conn_info info = {.size = sizeof(info)};
	struct row *row = memset(&table->next, 0, sizeof(*row));
	uint64_t *figures = row->statement.figures;

	name_target(row, conn);
	snprintf(row->connection, sizeof(row->connection), "%" PRIu64, conn->number);
	sode_conn_get_info(conn, &info);
	figures[CONNECTED] = info.wire_version != 0;
	figures[WIRE_VERSION] = info.wire_version;
	figures[PUSHDOWN] = info.wire_version != 0 && !info.pushdown_off;
	figures[RECONNECTS] = info.reconnects;
	add_row(table);
	sode_ledger_collect(&conn->ledger, NULL);
	sode_ledger_for_each(&conn->ledger, add_program, table);
}

static void
write_family(FILE *out, const struct table *table, const struct metric *metric, bool of_programs,
	     const char *process)
{
	const struct sode_family family = {out, PREFIX, metric->name};
	bool is_histogram = metric->figure == SODE_FIGURE_LATENCY;

	(is_histogram ? sode_family_begin_histogram : sode_family_begin)(&family, metric->help);
	for (size_t i = 0; i < table->count; i++) {
		const struct row *row = &table->rows[i];
		const uint64_t *figure = &row->statement.figures[metric->figure];
		const struct sode_labels labels = {{
			{"process", process},
			{"connection", row->connection},
			{"target", row->target},
			{"program", of_programs ? row->statement.name : NULL},
			{"id", of_programs ? row->id : NULL},
		}};

		if ((row->id[0] != '\0') != of_programs) {
			continue;
		}
		if (is_histogram) {
			sode_family_put_histogram(&family, &labels, figure);
		} else {
			sode_family_put(&family, &labels, (double)*figure);
		}
	}
}

int
sode_metrics_write(FILE *out, const char *process)
{
	static const struct metric latency = {"latency_seconds", SODE_FIGURE_LATENCY,
					      "From submission to completion, of a sample."};
	struct table table = {};
	struct sode_conn *conn;

	pthread_mutex_lock(&g_lock);
	LIST_FOREACH(conn, &g_conns, link) {
		add_conn(&table, conn);
	}
	pthread_mutex_unlock(&g_lock);
	for (size_t i = 0; i < SPDK_COUNTOF(g_conn_metrics); i++) {
		write_family(out, &table, &g_conn_metrics[i], false, process);
	}
	for (size_t i = 0; i < SPDK_COUNTOF(g_program_metrics); i++) {
		write_family(out, &table, &g_program_metrics[i], true, process);
	}
	write_family(out, &table, &latency, true, process);
	free(table.rows);
	return table.failed ? sode_fail_nomem() : 0;
}

ssize_t
sode_metrics(char *text, size_t size)
{
	char *whole = NULL;
	size_t len = 0;
	FILE *out;
	int rc;

	if (text == NULL && size > 0) {
		return sode_fail_null();
	}
	if ((out = open_memstream(&whole, &len)) == NULL) {
		return sode_fail_nomem();
	}
	rc = sode_metrics_write(out, NULL);
	if (ferror(out) | fclose(out)) {
		rc = sode_fail_nomem();
	} else if (size > 0) {
		snprintf(text, size, "%s", whole);
	}
	free(whole);
	return rc != 0 ? rc : (ssize_t)len;
}
