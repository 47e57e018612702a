/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/keeper.h"

#include "client/conn.h"
#include "client/env.h"
#include "client/reconnect.h"
#include "client/stats.h"
#include "client/transfer.h"
#include "spdk/nvme.h"
#include "spdk/util.h"
#include "util/error.h"
#include "util/thread.h"

#define MAX_PERIOD_MS 250
/* Between tries to reconnect. The wait doubles from the first to the period. */
#define FIRST_RETRY_MS 2
/* Enough for the shortest to be a warm round trip. */
#define FIRST_GREETINGS 8
/* The link is measured again after this many rounds, in case it was busy before. */
#define GAUGE_ROUNDS 16

static int
greet(struct sode_conn *conn, struct sode_wire_hello *hello)
{
	uint64_t start = spdk_get_ticks();
	struct sode_transfer transfer;
	int rc;

	memset(hello, 0, sizeof(*hello));
	sode_transfer_command(&transfer, &(struct sode_wire_cmd){.opcode = SODE_OP_HELLO}, hello,
			      sizeof(*hello));
	rc = sode_link_run(&conn->keeper.link, &transfer, SODE_PATIENCE_MS);
	if (rc != 0) {
		return rc;
	}
	if (hello->magic == SODE_WIRE_MAGIC && !sode_wire_speaks(hello->version)) {
		return sode_conn_fail_version(conn, hello->version);
	}
	if (hello->magic != SODE_WIRE_MAGIC || hello->policy_count > SODE_MAX_POLICIES ||
	    hello->default_policy >= hello->policy_count) {
		transfer.status = -EPROTO;
		return sode_transfer_error(&transfer, conn);
	}
	for (int i = 0; i < SODE_MAX_POLICIES; i++) {
		hello->policies[i][SODE_POLICY_NAME_SIZE - 1] = '\0';
	}
	conn->keeper.lease_ms = hello->lease_ms;
	conn->pushdown_off = (hello->flags & SODE_HELLO_PUSHDOWN_OFF) != 0;
	if (hello->default_policy < conn->hello.policy_count) {
		conn->default_policy = hello->default_policy;
	}
	sode_gauge_hear(&conn->gauge, hello, spdk_get_ticks() - start);
	return 0;
}

int
sode_keeper_join(struct sode_conn *conn, struct sode_session *session,
		 struct sode_wire_hello *hello)
{
	int rc = sode_link_open_on(&conn->keeper.link, conn, session, SODE_GAUGE_BURST, 0);

	if (rc == 0 && (rc = greet(conn, hello)) == 0) {
		session->version = (uint8_t)hello->version;
		session->names_media = (hello->flags & SODE_HELLO_NAMES_MEDIA) != 0;
	}
	return rc;
}

static bool
is_cut_off(struct sode_keeper *keeper)
{
	return keeper->link.pinned == NULL || sode_session_check_lost(keeper->link.pinned);
}

static void
do_round(struct sode_conn *conn)
{
	struct sode_keeper *keeper = &conn->keeper;
	struct sode_wire_hello hello;
	struct sode_grant *grant;

	if (is_cut_off(keeper)) {
		return;
	}
	LIST_FOREACH(grant, &keeper->grants, link) {
		sode_grant_renew(&keeper->link, grant);
	}
	if (greet(conn, &hello) == 0 && ++keeper->rounds % GAUGE_ROUNDS == 0) {
		sode_gauge_measure(&conn->gauge, &keeper->link, SODE_PATIENCE_MS);
	}
	sode_conn_tell_stats(conn, SODE_PATIENCE_MS);
	/* This also sends NVMe's keep-alive. */
	if (!is_cut_off(keeper) &&
	    spdk_nvme_ctrlr_process_admin_completions(keeper->link.pinned->ctrlr) < 0) {
		sode_session_lose(keeper->link.pinned);
	}
}

/* The last try starts after the time is up, in case this process was stopped for all of it. */
static void
reconnect_or_give_up(struct sode_conn *conn)
{
	uint64_t end = spdk_get_ticks() + sode_ticks_from_ms(conn->reconnect_ms);
	uint32_t wait_ms = FIRST_RETRY_MS;

	if (conn->reconnect_ms == 0) {
		sode_conn_give_up(conn, "");
		return;
	}
	for (; !conn->keeper.stopping; wait_ms = spdk_min(2 * wait_ms, MAX_PERIOD_MS)) {
		bool last = spdk_get_ticks() > end;

		if (sode_reconnect(conn) == 0) {
			return;
		}
		if (last) {
			sode_conn_give_up(conn, sode_last_error());
			return;
		}
		sode_cond_wait_ms(&conn->keeper.wake, &conn->keeper.lock, wait_ms);
	}
}

static void *
keeper_main(void *arg)
{
	struct sode_conn *conn = arg;
	struct sode_keeper *keeper = &conn->keeper;

	pthread_mutex_lock(&keeper->lock);
	while (!keeper->stopping && !conn->lost) {
		if (is_cut_off(keeper)) {
			reconnect_or_give_up(conn);
			continue;
		}
		sode_cond_wait_ms(&keeper->wake, &keeper->lock,
				  spdk_max(spdk_min(keeper->lease_ms / 4, MAX_PERIOD_MS), 1));
		if (!keeper->stopping) {
			do_round(conn);
		}
	}
	pthread_mutex_unlock(&keeper->lock);
	return NULL;
}

int
sode_keeper_start(struct sode_conn *conn)
{
	struct sode_keeper *keeper = &conn->keeper;
	int rc;

	pthread_mutex_init(&keeper->lock, NULL);
	pthread_cond_init(&keeper->wake, NULL);
	rc = sode_keeper_join(conn, conn->session, &conn->hello);
	for (int i = 0; i < FIRST_GREETINGS && rc == 0; i++) {
		if ((rc = greet(conn, &conn->hello)) == 0) {
			rc = sode_gauge_measure(&conn->gauge, &keeper->link, SODE_PATIENCE_MS);
		}
	}
	if (rc != 0) {
		return rc;
	}
	if (!(conn->hello.flags & SODE_HELLO_RESUMES)) {
		conn->reconnect_ms = 0;
	}
	rc = sode_thread_start(&keeper->thread, "sode_keeper", NULL, keeper_main, conn);
	keeper->running = rc == 0;
	return rc;
}

void
sode_keeper_stop(struct sode_conn *conn)
{
	struct sode_keeper *keeper = &conn->keeper;

	if (keeper->running) {
		pthread_mutex_lock(&keeper->lock);
		keeper->stopping = true;
		pthread_cond_signal(&keeper->wake);
		pthread_mutex_unlock(&keeper->lock);
		pthread_join(keeper->thread, NULL);
		/* Shutting a controller down waits for its target, so learn if there is one. */
		do_round(conn);
	}
	sode_link_close(&keeper->link);
}
