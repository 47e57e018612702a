/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/session.h"

#include "client/conn.h"
#include "client/probe.h"
#include "spdk/nvme_zns.h"
#include "spdk/util.h"
#include "util/error.h"

#define ADMIN_TIMEOUT_MS 10000

static pthread_mutex_t g_lock = PTHREAD_MUTEX_INITIALIZER;
/* Holds a reference to each. */
static LIST_HEAD(, sode_session) g_stalled;

struct sode_session *
sode_session_get(struct sode_session *session)
{
	session->references++;
	return session;
}

/* The driver only closes its socket, and the target would not notice while a fork has that. */
static void
detach(struct sode_session *session)
{
	int socket = fcntl(session->endpoint.socket, F_DUPFD_CLOEXEC, 0);

	spdk_nvme_detach(session->ctrlr);
	if (socket >= 0) {
		shutdown(socket, SHUT_RDWR);
		close(socket);
	}
}

void
sode_session_put(struct sode_session *session)
{
	if (session == NULL || --session->references > 0) {
		return;
	}
	if (session->ctrlr != NULL) {
		/* Shutting a controller down waits for its target. */
		sode_session_check_lost(session);
		detach(session);
	}
	sode_endpoint_release(&session->endpoint);
	free(session);
}

void
sode_session_lose(struct sode_session *session)
{
	bool was_lost;

	pthread_mutex_lock(&g_lock);
	was_lost = atomic_exchange(&session->lost, true);
	if (!was_lost) {
		session->stalled = session->endpoint.socket >= 0 &&
				   !sode_endpoint_has_hung_up(&session->endpoint);
		if (session->stalled) {
			sode_session_get(session);
			LIST_INSERT_HEAD(&g_stalled, session, link);
		}
		sode_endpoint_cut(&session->endpoint);
		sode_endpoint_release(&session->endpoint);
	}
	pthread_mutex_unlock(&g_lock);
	/* Every caller does this, so that none goes on to wait for the controller. */
	spdk_nvme_ctrlr_fail(session->ctrlr);
}

bool
sode_session_check_lost(struct sode_session *session)
{
	if (session->lost || sode_endpoint_has_hung_up(&session->endpoint)) {
		sode_session_lose(session);
	}
	return session->lost;
}

void
sode_session_withdraw(struct sode_session *session, struct sode_exposure *exposure)
{
	bool stalled;

	sode_session_check_lost(session);
	pthread_mutex_lock(&g_lock);
	stalled = session->stalled;
	if (stalled) {
		SLIST_INSERT_HEAD(&session->exposures, exposure, link);
	}
	pthread_mutex_unlock(&g_lock);
	if (!stalled) {
		exposure->free(exposure);
	}
}

static struct sode_session *
take_stalled(const struct sode_endpoint *endpoint)
{
	struct sode_session *session;

	pthread_mutex_lock(&g_lock);
	LIST_FOREACH(session, &g_stalled, link) {
		if (strcmp(session->endpoint.peer.sun_path, endpoint->peer.sun_path) == 0) {
			LIST_REMOVE(session, link);
			session->stalled = false;
			break;
		}
	}
	pthread_mutex_unlock(&g_lock);
	return session;
}

/* An endpoint serves one client, so one that has answered has unmapped the last one's memory. */
static void
free_stalled(const struct sode_endpoint *endpoint)
{
	struct sode_exposure *exposure;
	struct sode_session *session;

	while ((session = take_stalled(endpoint)) != NULL) {
		while ((exposure = SLIST_FIRST(&session->exposures)) != NULL) {
			SLIST_REMOVE_HEAD(&session->exposures, link);
			exposure->free(exposure);
		}
		sode_session_put(session);
	}
}

static int
attach(struct sode_session *session, const struct sode_conn *conn)
{
	const struct spdk_nvme_transport_id *trid = &conn->trid;
	struct spdk_nvme_ctrlr_opts nvme;
	int rc = 0;

	if (trid->trtype == SPDK_NVME_TRANSPORT_VFIOUSER) {
		rc = sode_endpoint_reserve(&session->endpoint, trid->traddr, conn->timeout_ms);
	} else if (trid->trtype == SPDK_NVME_TRANSPORT_TCP) {
		rc = sode_probe_tcp(conn->name, trid, conn->timeout_ms);
	}
	if (rc != 0) {
		return rc;
	}
	spdk_nvme_ctrlr_get_default_ctrlr_opts(&nvme, sizeof(nvme));
	/* Misses come back as error statuses, and are routine. */
	nvme.disable_error_logging = true;
	nvme.admin_timeout_ms = ADMIN_TIMEOUT_MS;
	nvme.fabrics_connect_timeout_us = conn->timeout_ms * UINT64_C(1000);
	rc = sode_credentials_attach(&conn->credentials, conn->name, trid, &nvme, &session->ctrlr);
	if (rc == 0 && trid->trtype == SPDK_NVME_TRANSPORT_VFIOUSER) {
		sode_endpoint_find_socket(&session->endpoint);
		free_stalled(&session->endpoint);
	}
	return rc;
}

static int
open_namespace(struct sode_session *session, const char *name, uint32_t nsid)
{
	struct sode_geometry *geometry = &session->geometry;
	struct spdk_nvme_ctrlr *ctrlr = session->ctrlr;
	struct spdk_nvme_ns *ns;

	geometry->nsid = nsid != 0 ? nsid : spdk_nvme_ctrlr_get_first_active_ns(ctrlr);
	if (!spdk_nvme_ctrlr_is_active_ns(ctrlr, geometry->nsid)) {
		return sode_fail(-ENODEV, "%s: the target has no namespace %u", name,
				 spdk_max(nsid, 1));
	}
	ns = spdk_nvme_ctrlr_get_ns(ctrlr, geometry->nsid);
	geometry->block_size = spdk_nvme_ns_get_sector_size(ns);
	geometry->capacity = spdk_nvme_ns_get_size(ns);
	if (spdk_nvme_zns_ns_get_data(ns) != NULL) {
		geometry->zone_size = spdk_nvme_zns_ns_get_zone_size(ns);
	}
	geometry->max_span = spdk_min(spdk_nvme_ns_get_max_io_xfer_size(ns), SODE_LARGE_BUFFER);
	if (!spdk_u32_is_pow2(geometry->block_size) || geometry->block_size > 4096 ||
	    geometry->max_span < 4096) {
		return sode_fail(-EPROTO,
				 "%s: blocks of %u bytes, in transfers of %u, are unusable", name,
				 geometry->block_size, geometry->max_span);
	}
	geometry->max_span -= geometry->max_span % geometry->block_size;
	/* vfio-user takes a transfer's length in blocks. */
	geometry->span_unit = spdk_nvme_ctrlr_is_fabrics(ctrlr) ? 4 : geometry->block_size;
	return 0;
}

int
sode_session_open(struct sode_conn *conn, struct sode_session **_session)
{
	struct sode_session *session = calloc(1, sizeof(*session));
	int rc;

	if (session == NULL) {
		return sode_fail_nomem();
	}
	session->references = 1;
	session->version = sode_wire_versions().newest;
	session->endpoint = (struct sode_endpoint){.lock = -1, .socket = -1};
	if ((rc = attach(session, conn)) != 0 ||
	    (rc = open_namespace(session, conn->name, conn->nsid)) != 0) {
		sode_session_put(session);
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot count atomically. */
		return rc;
	}
	*_session = session;
	return 0;
}
