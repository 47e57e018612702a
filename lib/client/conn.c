/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/conn.h"

#include "client/address.h"
#include "client/env.h"
#include "client/probe.h"
#include "client/sized.h"
#include "client/transfer.h"
#include "spdk/util.h"
#include "util/error.h"

#define DEFAULT_TIMEOUT_MS 3000
#define ADMIN_TIMEOUT_MS 10000

void
sode_conn_lose(struct sode_conn *conn)
{
	if (!atomic_exchange(&conn->lost, true)) {
		sode_endpoint_cut(&conn->endpoint);
		spdk_nvme_ctrlr_fail(conn->ctrlr);
	}
}

int
sode_conn_fail_lost(const struct sode_conn *conn)
{
	return sode_fail(-ENOTCONN,
			 "%s: the connection was lost: the target has stopped or does "
			 "not answer",
			 conn->name);
}

int
sode_conn_fail_version(const struct sode_conn *conn, uint32_t version)
{
	return sode_fail(-EPROTO,
			 "%s: the target speaks wire version %u, but this client speaks %u",
			 conn->name, version, SODE_WIRE_VERSION);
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

static int
attach(struct sode_conn *conn, const struct spdk_nvme_transport_id *trid,
       const struct sode_connect_opts *opts)
{
	struct spdk_nvme_ctrlr_opts nvme;

	spdk_nvme_ctrlr_get_default_ctrlr_opts(&nvme, sizeof(nvme));
	/* Misses come back as error statuses, and are routine. */
	nvme.disable_error_logging = true;
	nvme.admin_timeout_ms = ADMIN_TIMEOUT_MS;
	nvme.fabrics_connect_timeout_us = opts->timeout_ms * UINT64_C(1000);
	return sode_credentials_attach(&conn->credentials, conn->name, trid, &nvme, &conn->ctrlr);
}

static int
open_namespace(struct sode_conn *conn, uint32_t nsid)
{
	struct spdk_nvme_ns *ns;

	conn->nsid = nsid != 0 ? nsid : spdk_nvme_ctrlr_get_first_active_ns(conn->ctrlr);
	if (!spdk_nvme_ctrlr_is_active_ns(conn->ctrlr, conn->nsid)) {
		return sode_fail(-ENODEV, "%s: the target has no namespace %u", conn->name,
				 spdk_max(nsid, 1));
	}
	ns = spdk_nvme_ctrlr_get_ns(conn->ctrlr, conn->nsid);
	conn->block_size = spdk_nvme_ns_get_sector_size(ns);
	conn->capacity = spdk_nvme_ns_get_size(ns);
	conn->max_span = spdk_min(spdk_nvme_ns_get_max_io_xfer_size(ns), SODE_LARGE_BUFFER);
	if (!spdk_u32_is_pow2(conn->block_size) || conn->block_size > 4096 ||
	    conn->max_span < 4096) {
		return sode_fail(-EPROTO,
				 "%s: blocks of %u bytes, in transfers of %u, are unusable",
				 conn->name, conn->block_size, conn->max_span);
	}
	conn->max_span -= conn->max_span % conn->block_size;
	/* vfio-user takes a transfer's length in blocks. */
	conn->span_unit = spdk_nvme_ctrlr_is_fabrics(conn->ctrlr) ? 4 : conn->block_size;
	return 0;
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
	struct spdk_nvme_transport_id trid;
	int rc;

	if ((rc = sode_env_ensure()) != 0 || (rc = sode_address_parse(conn->name, &trid)) != 0 ||
	    (rc = sode_credentials_load(&conn->credentials, conn->name, opts)) != 0) {
		return rc;
	}
	sode_ledger_init(&conn->ledger);
	if (trid.trtype == SPDK_NVME_TRANSPORT_VFIOUSER &&
	    (rc = sode_endpoint_reserve(&conn->endpoint, trid.traddr, opts->timeout_ms)) != 0) {
		return rc;
	}
	if (trid.trtype == SPDK_NVME_TRANSPORT_TCP &&
	    (rc = sode_probe_tcp(conn->name, &trid, opts->timeout_ms)) != 0) {
		return rc;
	}
	if ((rc = attach(conn, &trid, opts)) != 0) {
		return rc;
	}
	sode_endpoint_find_socket(&conn->endpoint);
	if ((rc = open_namespace(conn, opts->nsid)) != 0 || (rc = sode_keeper_start(conn)) != 0) {
		return rc;
	}
	match_policies(conn);
	return 0;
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
	if ((rc = sode_sized_in(&opts, sizeof(opts), user_opts)) != 0) {
		return rc;
	}
	if (opts.timeout_ms == 0) {
		opts.timeout_ms = DEFAULT_TIMEOUT_MS;
	}
	conn = calloc(1, sizeof(*conn));
	if (conn == NULL) {
		return sode_fail_nomem();
	}
	conn->endpoint = (struct sode_endpoint){.lock = -1, .socket = -1};
	arc4random_buf(&conn->id, sizeof(conn->id));
	sode_pool_init(&conn->pool);
	conn->name = strdup(target);
	rc = conn->name != NULL ? establish(conn, &opts) : sode_fail_nomem();
	if (rc != 0) {
		sode_disconnect(conn);
		return rc;
	}
	*_conn = conn;
	return 0;
}

void
sode_disconnect(struct sode_conn *conn)
{
	if (conn == NULL) {
		return;
	}
	sode_pool_fini(&conn->pool);
	sode_keeper_stop(conn);
	if (conn->ctrlr != NULL) {
		spdk_nvme_detach(conn->ctrlr);
	}
	sode_credentials_release(&conn->credentials);
	sode_endpoint_release(&conn->endpoint);
	sode_ledger_fini(&conn->ledger);
	free(conn->name);
	free(conn);
}

int
sode_conn_get_info(struct sode_conn *conn, struct sode_conn_info *user_info)
{
	struct sode_conn_info info = {};

	if (conn == NULL) {
		return sode_fail_null();
	}
	info.capacity = conn->capacity;
	info.block_size = conn->block_size;
	info.can_flush = (conn->hello.flags & SODE_HELLO_CAN_FLUSH) != 0;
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
