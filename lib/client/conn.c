/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/conn.h"

#include "client/address.h"
#include "client/env.h"
#include "client/metrics.h"
#include "client/sized.h"
#include "client/transfer.h"
#include "sode/fd.h"
#include "spdk/util.h"
#include "util/error.h"

#define DEFAULT_TIMEOUT_MS 3000
#define DEFAULT_RECONNECT_MS 20000
/* What pulls count in when there is no namespace. */
#define SECTOR_SIZE 512

struct sode_session *
sode_conn_get_session(struct sode_conn *conn)
{
	struct sode_session *session = NULL;

	pthread_mutex_lock(&conn->session_lock);
	if (conn->session != NULL && !conn->session->lost) {
		session = sode_session_get(conn->session);
	}
	pthread_mutex_unlock(&conn->session_lock);
	return session;
}

void
sode_conn_set_session(struct sode_conn *conn, struct sode_session *session)
{
	struct sode_session *old;

	pthread_mutex_lock(&conn->session_lock);
	old = conn->session;
	conn->session = session;
	pthread_mutex_unlock(&conn->session_lock);
	sode_session_put(old);
}

/* A keeper that misses the signal finds out at its next round. */
void
sode_conn_interrupt(struct sode_conn *conn, struct sode_session *session)
{
	sode_session_lose(session);
	pthread_cond_signal(&conn->keeper.wake);
}

void
sode_conn_give_up(struct sode_conn *conn, const char *why)
{
	if (why[0] != '\0') {
		snprintf(conn->why_lost, sizeof(conn->why_lost),
			 ". Reconnecting failed for %u ms: %.600s", conn->reconnect_ms, why);
	}
	conn->lost = true;
}

int
sode_conn_fail_lost(const struct sode_conn *conn)
{
	if (!conn->has_target) {
		return sode_fail(-ENOTCONN, "the connection has no target");
	}
	return sode_fail(-ENOTCONN,
			 "%s: the connection was lost: the target has stopped or does not answer%s",
			 conn->name, conn->lost ? conn->why_lost : "");
}

int
sode_conn_fail_version(const struct sode_conn *conn, uint32_t version)
{
	struct sode_wire_versions ours = sode_wire_versions();

	return sode_fail(-EPROTO,
			 "%s: the target speaks wire version %u, but this client speaks %u to %u: "
			 "upgrade the %s",
			 conn->name, version, ours.oldest, ours.newest,
			 version > ours.newest ? "client" : "target");
}

static const char *
policy_name_at(const void *conn, uint32_t index)
{
	return ((const struct sode_conn *)conn)->hello.policies[index];
}

int
sode_conn_find_policy(const struct sode_conn *conn, const char *name)
{
	for (int i = 0; i < conn->hello.policy_count; i++) {
		if (strcmp(conn->hello.policies[i], name) == 0) {
			return i;
		}
	}
	return sode_policy_fail_unknown(name, conn->hello.policy_count, policy_name_at, conn);
}

static void
match_policies(struct sode_conn *conn)
{
	for (int i = 0; i < conn->hello.policy_count; i++) {
		int index = sode_policy_find(conn->hello.policies[i]);

		conn->policies[i] =
			sode_policy_at(index >= 0 ? (uint32_t)index : SODE_POLICY_DEVICE);
	}
}

static int
establish(struct sode_conn *conn, const struct sode_connect_opts *opts)
{
	const struct sode_geometry *geometry;
	int rc;

	if ((rc = sode_env_ensure()) != 0 || (rc = sode_metrics_file_start()) != 0 ||
	    (rc = sode_address_parse(conn->name, &conn->trid)) != 0 ||
	    (rc = sode_credentials_load(&conn->credentials, conn->name, opts)) != 0) {
		return rc;
	}
	sode_ledger_init(&conn->ledger);
	if ((rc = sode_session_open(conn, &conn->session)) != 0) {
		return rc;
	}
	geometry = &conn->session->geometry;
	conn->nsid = geometry->nsid;
	conn->block_size = geometry->block_size;
	conn->capacity = geometry->capacity;
	conn->zone_size = geometry->zone_size;
	conn->span_unit = geometry->span_unit;
	conn->max_span = geometry->max_span;
	if ((rc = sode_keeper_start(conn)) != 0) {
		return rc;
	}
	match_policies(conn);
	return 0;
}

static struct sode_conn *
allocate(const char *name)
{
	struct sode_conn *conn = calloc(1, sizeof(*conn));

	if (conn == NULL || (conn->name = strdup(name)) == NULL) {
		free(conn);
		return NULL;
	}
	pthread_mutex_init(&conn->session_lock, NULL);
	arc4random_buf(&conn->id, sizeof(conn->id));
	sode_pool_init(&conn->pool);
	sode_pool_init(&conn->writers);
	return conn;
}

int
sode_connect(const char *target, const struct sode_connect_opts *user_opts,
	     struct sode_conn **_conn)
{
	struct sode_connect_opts opts;
	struct sode_conn *conn;
	int rc;

	if (target == NULL || _conn == NULL) {
		return sode_fail_null();
	}
	if ((rc = sode_sized_in(&opts, sizeof(opts), user_opts)) != 0 ||
	    (rc = sode_check_flags(opts.flags, SODE_CONNECT_ONCE)) != 0) {
		return rc;
	}
	conn = allocate(target);
	if (conn == NULL) {
		return sode_fail_nomem();
	}
	conn->has_target = true;
	conn->nsid = opts.nsid;
	conn->timeout_ms = opts.timeout_ms != 0 ? opts.timeout_ms : DEFAULT_TIMEOUT_MS;
	if (!(opts.flags & SODE_CONNECT_ONCE)) {
		conn->reconnect_ms =
			opts.reconnect_ms != 0 ? opts.reconnect_ms : DEFAULT_RECONNECT_MS;
	}
	if ((rc = establish(conn, &opts)) != 0) {
		sode_disconnect(conn);
		return rc;
	}
	sode_metrics_add(conn);
	*_conn = conn;
	return 0;
}

int
sode_connect_none(struct sode_conn **_conn)
{
	struct sode_conn *conn;
	int rc = _conn != NULL ? sode_env_ensure() : sode_fail_null();

	if (rc != 0 || (rc = sode_metrics_file_start()) != 0) {
		return rc;
	}
	conn = allocate("the connection");
	if (conn == NULL) {
		return sode_fail_nomem();
	}
	sode_ledger_init(&conn->ledger);
	conn->lost = conn->has_descriptors = true;
	conn->block_size = conn->span_unit = conn->max_span = SECTOR_SIZE;
	conn->hello.flags = SODE_HELLO_SCANS | SODE_HELLO_PULLS;
	conn->hello.policy_count = (uint16_t)sode_policy_count();
	for (uint32_t i = 0; i < conn->hello.policy_count; i++) {
		memcpy(conn->hello.policies[i], sode_policy_at(i)->name, SODE_POLICY_NAME_SIZE);
	}
	match_policies(conn);
	sode_metrics_add(conn);
	*_conn = conn;
	return 0;
}

void
sode_disconnect(struct sode_conn *conn)
{
	if (conn == NULL) {
		return;
	}
	sode_metrics_remove(conn);
	sode_keeper_stop(conn);
	sode_pool_fini(&conn->writers);
	sode_pool_fini(&conn->pool);
	sode_conn_set_session(conn, NULL);
	sode_credentials_release(&conn->credentials);
	sode_ledger_fini(&conn->ledger);
	free(conn->name);
	free(conn);
}

int
sode_conn_get_info(struct sode_conn *conn, struct sode_conn_info *user_info)
{
	struct sode_conn_info info = {};
	struct sode_session *session;

	if (conn == NULL) {
		return sode_fail_null();
	}
	session = sode_conn_get_session(conn);
	info.wire_version = session != NULL ? session->version : 0;
	sode_session_put(session);
	info.pushdown_off = conn->pushdown_off;
	info.capacity = conn->capacity;
	info.block_size = conn->block_size;
	info.can_flush = (conn->hello.flags & SODE_HELLO_CAN_FLUSH) != 0;
	info.reconnects = conn->reconnects;
	memcpy(info.placement, conn->hello.policies[conn->default_policy], sizeof(info.placement));
	return sode_sized_out(user_info, &info, sizeof(info));
}

int
sode_conn_get_emulation(struct sode_conn *conn, struct sode_emulation *user_emulation)
{
	struct sode_wire_hello hello = {};
	struct sode_emulation emulation;
	struct sode_transfer transfer;
	int rc;

	if (conn == NULL) {
		return sode_fail_null();
	}
	sode_transfer_command(&transfer, &(struct sode_wire_cmd){.opcode = SODE_OP_HELLO}, &hello,
			      sizeof(hello));
	rc = sode_pool_transfer(conn, &transfer);
	if (rc != 0) {
		return rc;
	}
	sode_gauge_hear(&conn->gauge, &hello, 0);
	emulation = (struct sode_emulation){
		.active = (hello.flags & SODE_HELLO_EMULATED) != 0,
		.commands = hello.emulated_commands,
		.time_ns = hello.emulated_ns + hello.lag_ns,
		.lag_ns = hello.lag_ns,
	};
	return sode_sized_out(user_emulation, &emulation, sizeof(emulation));
}
