/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/stats.h"

#include "client/conn.h"
#include "client/sized.h"
#include "client/transfer.h"
#include "util/error.h"

int
sode_program_open_account(struct sode_program *program)
{
	struct sode_ledger *ledger = &program->conn->ledger;
	char name[SODE_PROGRAM_NAME_SIZE];

	/* Otherwise the keeper does this. */
	if (!program->conn->has_target) {
		sode_ledger_trim(ledger);
	}
	sode_object_label(program->object, name, sizeof(name));
	program->account = sode_ledger_open(ledger, program->id, name);
	if (program->account == NULL) {
		return sode_fail_nomem();
	}
	sode_ledger_read(ledger, program->id, &program->at_load);
	return 0;
}

struct telling {
	struct sode_conn *conn;
	uint32_t patience_ms;
};

/* What the target does not take is offered again in the next round. */
static void
tell_account(const struct sode_books *books, void *arg)
{
	const struct telling *telling = arg;
	struct sode_conn *conn = telling->conn;
	struct sode_statement news = books->own;
	struct sode_transfer transfer;

	sode_statement_subtract(&news, &books->told);
	if (sode_statement_is_empty(&news)) {
		return;
	}
	sode_transfer_command(&transfer, &(struct sode_wire_cmd){.opcode = SODE_OP_PUT_STATS},
			      &news, sizeof(news));
	if (sode_link_run(&conn->keeper.link, &transfer, telling->patience_ms) == 0) {
		sode_ledger_tell(&conn->ledger, &news);
	}
}

void
sode_conn_tell_stats(struct sode_conn *conn, uint32_t patience_ms)
{
	sode_ledger_collect(&conn->ledger, NULL);
	sode_ledger_for_each(&conn->ledger, tell_account, &(struct telling){conn, patience_ms});
	sode_ledger_trim(&conn->ledger);
}

static int
check_program(const struct sode_program *program)
{
	if (program == NULL || program->conn == NULL) {
		return sode_fail(-EINVAL, "statistics need a program loaded on a connection");
	}
	return 0;
}

static void
read_host(const struct sode_program *program, struct sode_statement *statement)
{
	sode_ledger_read(&program->conn->ledger, program->id, statement);
	sode_statement_subtract(statement, &program->at_load);
}

static int
read_device(const struct sode_program *program, struct sode_statement *statement)
{
	struct sode_wire_cmd wire = {.opcode = SODE_OP_GET_STATS, .program = program->id};
	struct sode_transfer transfer;
	int rc;

	sode_transfer_command(&transfer, &wire, statement, sizeof(*statement));
	rc = sode_pool_transfer(program->conn, &transfer);
	sode_statement_clean(statement);
	return rc;
}

int
sode_program_get_stats(struct sode_program *program, struct sode_program_stats *user_stats)
{
	struct sode_statement host;
	const uint64_t *figures = host.figures, *latency = figures + SODE_FIGURE_LATENCY;
	struct sode_program_stats stats;
	int rc = check_program(program);

	if (rc != 0) {
		return rc;
	}
	read_host(program, &host);
	stats = (struct sode_program_stats){
		.id = program->id,
		.chains = figures[SODE_FIGURE_CHAINS],
		.failed_chains = figures[SODE_FIGURE_FAILED_CHAINS],
		.device_hops = figures[SODE_FIGURE_DEVICE_HOPS],
		.host_hops = figures[SODE_FIGURE_HOST_HOPS],
		.reverse_offloads = figures[SODE_FIGURE_REVERSE_OFFLOADS],
		.retries = figures[SODE_FIGURE_RETRIES],
		.program_misses = figures[SODE_FIGURE_PROGRAM_MISSES],
		.map_misses = figures[SODE_FIGURE_MAP_MISSES],
		.p50_ns = sode_histogram_percentile(latency, 50),
		.p90_ns = sode_histogram_percentile(latency, 90),
		.p99_ns = sode_histogram_percentile(latency, 99),
		.p999_ns = sode_histogram_percentile(latency, 99.9),
	};
	return sode_sized_out(user_stats, &stats, sizeof(stats));
}

int
sode_program_get_side_stats(struct sode_program *program, enum sode_side side,
			    struct sode_side_stats *user_stats)
{
	struct sode_statement statement = {};
	const uint64_t *figures = statement.figures;
	struct sode_side_stats stats;
	int rc = check_program(program);

	if (rc != 0) {
		return rc;
	}
	if (side == SODE_SIDE_HOST) {
		read_host(program, &statement);
	} else if (side != SODE_SIDE_DEVICE) {
		return sode_fail(-EINVAL, "side is %d, which is neither device nor host", side);
	} else if ((rc = read_device(program, &statement)) != 0) {
		return rc;
	}
	stats = (struct sode_side_stats){
		.hops = figures[side == SODE_SIDE_HOST ? SODE_FIGURE_HOST_HOPS
						       : SODE_FIGURE_DEVICE_HOPS],
		.timed_hops = figures[SODE_FIGURE_TIMED_HOPS],
		.timed_ns = figures[SODE_FIGURE_TIMED_NS],
		.counted_hops = figures[SODE_FIGURE_COUNTED_HOPS],
		.bytes_saved = sode_statement_bytes_saved(&statement),
	};
	memcpy(stats.events, &figures[SODE_FIGURE_EVENTS], sizeof(stats.events));
	memcpy(stats.event_names, statement.events.names, sizeof(stats.event_names));
	memcpy(stats.no_events_reason, statement.events.reason, sizeof(stats.no_events_reason));
	return sode_sized_out(user_stats, &stats, sizeof(stats));
}
