/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/keeper.h"

#include "client/conn.h"
#include "client/env.h"
#include "client/stats.h"
#include "client/transfer.h"
#include "spdk/nvme.h"
#include "spdk/util.h"
#include "util/error.h"
#include "util/thread.h"

#define MAX_PERIOD_MS 250
/* A target that is silent for this long is lost. */
#define PATIENCE_MS 10000
/* Enough for the shortest to be a warm round trip. */
#define FIRST_GREETINGS 8
/* The link is measured again after this many rounds, in case it was busy before. */
#define GAUGE_ROUNDS 16
/* For another client's mount to be granted or refused. */
#define GRANT_WAIT_MS 10000

static int
greet(struct sode_conn *conn, struct sode_wire_hello *hello)
{
	uint64_t start = spdk_get_ticks();
	struct sode_transfer transfer;
	int rc;

	memset(hello, 0, sizeof(*hello));
	sode_transfer_command(&transfer, &(struct sode_wire_cmd){.opcode = SODE_OP_HELLO}, hello,
			      sizeof(*hello));
	rc = sode_link_run(&conn->keeper.link, &transfer, PATIENCE_MS);
	if (rc != 0) {
		return rc;
	}
	if (hello->magic == SODE_WIRE_MAGIC && hello->version != SODE_WIRE_VERSION) {
		return sode_conn_fail_version(conn, hello->version);
	}
	if (hello->magic != SODE_WIRE_MAGIC || hello->policy_count > SODE_MAX_POLICIES ||
	    hello->default_policy >= hello->policy_count) {
		transfer.status = -EPROTO;
		return sode_transfer_error(&transfer, conn);
	}
	if (hello->default_policy < conn->hello.policy_count) {
		conn->default_policy = hello->default_policy;
	}
	sode_gauge_hear(&conn->gauge, hello, spdk_get_ticks() - start);
	return 0;
}

static void
prepare_lease(struct sode_transfer *transfer, const struct sode_grant *grant,
	      enum sode_lease_action action, uint64_t *epoch)
{
	struct sode_wire_cmd wire = {
		.opcode = SODE_OP_LEASE,
		.mount = grant->mount,
		.epoch = grant->epoch,
		.action = action,
	};

	sode_transfer_command(transfer, &wire, epoch, sizeof(*epoch));
}

/* A failure needs no action: the device itself refuses the commands of a mount that is fenced. */
static void
update_lease(struct sode_keeper *keeper, const struct sode_grant *grant,
	     enum sode_lease_action action)
{
	struct sode_transfer transfer;
	uint64_t epoch;

	prepare_lease(&transfer, grant, action, &epoch);
	sode_link_run(&keeper->link, &transfer, PATIENCE_MS);
}

static void
do_round(struct sode_conn *conn)
{
	struct sode_wire_hello hello;
	struct sode_grant *grant;

	if (sode_endpoint_has_hung_up(&conn->endpoint)) {
		sode_conn_lose(conn);
	}
	LIST_FOREACH(grant, &conn->keeper.grants, link) {
		update_lease(&conn->keeper, grant,
			     grant->write ? SODE_LEASE_RENEW_WRITE : SODE_LEASE_RENEW_READ);
	}
	if (greet(conn, &hello) == 0 && ++conn->keeper.rounds % GAUGE_ROUNDS == 0) {
		sode_gauge_measure(&conn->gauge, &conn->keeper.link, PATIENCE_MS);
	}
	sode_conn_tell_stats(conn, PATIENCE_MS);
	/* This also sends NVMe's keep-alive. */
	if (!conn->lost && spdk_nvme_ctrlr_process_admin_completions(conn->ctrlr) < 0) {
		sode_conn_lose(conn);
	}
}

static void *
keeper_main(void *arg)
{
	struct sode_conn *conn = arg;
	struct sode_keeper *keeper = &conn->keeper;
	long period_ms = spdk_max(spdk_min(conn->hello.lease_ms / 4, MAX_PERIOD_MS), 1);
	struct timespec until;

	pthread_mutex_lock(&keeper->lock);
	while (!keeper->stopping && !conn->lost) {
		clock_gettime(CLOCK_MONOTONIC, &until);
		until.tv_nsec += period_ms * 1000000;
		until.tv_sec += until.tv_nsec / 1000000000;
		until.tv_nsec %= 1000000000;
		if (pthread_cond_clockwait(&keeper->wake, &keeper->lock, CLOCK_MONOTONIC, &until)) {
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
	int rc = sode_link_open(&keeper->link, conn, SODE_GAUGE_BURST, 0);

	for (int i = 0; i < FIRST_GREETINGS && rc == 0; i++) {
		if ((rc = greet(conn, &conn->hello)) == 0) {
			rc = sode_gauge_measure(&conn->gauge, &keeper->link, PATIENCE_MS);
		}
	}
	if (rc != 0) {
		return rc;
	}
	for (int i = 0; i < SODE_MAX_POLICIES; i++) {
		conn->hello.policies[i][SODE_POLICY_NAME_SIZE - 1] = '\0';
	}
	pthread_mutex_init(&keeper->lock, NULL);
	pthread_cond_init(&keeper->wake, NULL);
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
		/* Shutting a controller down waits for its target, so learn if there still is one.
		 */
		do_round(conn);
	}
	sode_link_close(&keeper->link);
}

int
sode_grant_acquire(struct sode_conn *conn, struct sode_grant *grant, bool write)
{
	struct sode_transfer transfer = {};
	uint64_t epoch = 0;
	int rc;

	*grant = (struct sode_grant){.write = write};
	arc4random_buf(&grant->mount, sizeof(grant->mount));
	/* A grant waits for the media, so it is kept off the link that renews other leases. */
	for (int waited_ms = 0;; waited_ms++) {
		prepare_lease(&transfer, grant,
			      write ? SODE_LEASE_ACQUIRE_WRITE : SODE_LEASE_ACQUIRE_READ, &epoch);
		rc = sode_pool_transfer(conn, &transfer);
		if (rc != -EBUSY || transfer.status != SODE_STATUS_AGAIN ||
		    waited_ms == GRANT_WAIT_MS) {
			break;
		}
		usleep(1000);
	}
	if (rc == 0) {
		grant->epoch = epoch;
		pthread_mutex_lock(&conn->keeper.lock);
		LIST_INSERT_HEAD(&conn->keeper.grants, grant, link);
		pthread_mutex_unlock(&conn->keeper.lock);
	}
	return rc;
}

void
sode_grant_release(struct sode_conn *conn, struct sode_grant *grant)
{
	char message[SODE_ERROR_MAX];

	if (grant->epoch == 0) {
		return;
	}
	snprintf(message, sizeof(message), "%s", sode_last_error());
	pthread_mutex_lock(&conn->keeper.lock);
	LIST_REMOVE(grant, link);
	update_lease(&conn->keeper, grant, SODE_LEASE_RELEASE);
	pthread_mutex_unlock(&conn->keeper.lock);
	sode_set_error("%s", message);
}
