/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/fd/disk_tie.h"

#include "client/conn.h"
#include "client/transfer.h"
#include "spdk/nvme.h"

/* Under the keeper's lock. Its link stays with one session, and does not wait for the next. */
static int
ask(struct sode_conn *conn, uint8_t action, uint64_t address, struct sode_served *served)
{
	struct sode_wire_cmd wire = {.opcode = SODE_OP_DISK, .action = action, .offset = address};
	struct sode_link *link = &conn->keeper.link;
	const struct spdk_uuid *uuid;
	struct sode_transfer transfer;
	int rc;

	*served = (struct sode_served){};
	if (link->pinned == NULL) {
		return sode_conn_fail_lost(conn);
	}
	sode_transfer_command(&transfer, &wire, &served->disk, sizeof(served->disk));
	if ((rc = sode_link_run(link, &transfer, SODE_PATIENCE_MS)) != 0) {
		return rc;
	}
	uuid = spdk_nvme_ns_get_uuid(spdk_nvme_ctrlr_get_ns(link->pinned->ctrlr, conn->nsid));
	if (uuid != NULL) {
		served->uuid = *uuid;
	}
	return served->disk.id != 0 ? 0 : sode_fail(-EPROTO, "%s: its disk has no id", conn->name);
}

static int
fail_changed(const struct sode_conn *conn)
{
	return sode_fail(-EAGAIN, "%s: the target has just changed its disk", conn->name);
}

int
sode_disk_served(struct sode_conn *conn, struct sode_served *served)
{
	int rc;

	if (conn->tie.id != 0) {
		*served = conn->tie.served;
		return 0;
	}
	pthread_mutex_lock(&conn->keeper.lock);
	rc = ask(conn, 0, 0, served);
	pthread_mutex_unlock(&conn->keeper.lock);
	return rc;
}

int
sode_disk_watch(struct sode_conn *conn, uint64_t id, uint64_t address, uint32_t *reads)
{
	struct sode_served served;
	int rc;

	pthread_mutex_lock(&conn->keeper.lock);
	rc = ask(conn, SODE_DISK_WATCH, address, &served);
	pthread_mutex_unlock(&conn->keeper.lock);
	if (rc != 0) {
		return rc;
	}
	*reads = served.disk.reads;
	return served.disk.id == id ? 0 : fail_changed(conn);
}

int
sode_disk_tie(struct sode_conn *conn, uint64_t id)
{
	struct sode_disk_tie *tie = &conn->tie;
	struct sode_served served;
	int rc = 0;

	if (tie->id == id) {
		return 0;
	}
	/* The keeper may have reconnected since the last answer, with no tie to check. */
	pthread_mutex_lock(&conn->keeper.lock);
	if (tie->id == 0 && (rc = ask(conn, 0, 0, &served)) == 0 && served.disk.id == id) {
		tie->served = served;
		tie->id = id;
	}
	pthread_mutex_unlock(&conn->keeper.lock);
	return rc != 0 || tie->id == id ? rc : fail_changed(conn);
}

int
sode_disk_check_tie(struct sode_conn *conn, uint32_t hello_flags)
{
	const struct sode_disk_tie *tie = &conn->tie;
	struct sode_served served = {};
	int rc;

	if (tie->id == 0) {
		return 0;
	}
	if ((hello_flags & SODE_HELLO_DISK) && (rc = ask(conn, 0, 0, &served)) != 0) {
		return rc;
	}
	if (served.disk.id != tie->id) {
		return sode_fail(-EPROTO,
				 "the namespace that came back is not known to be the disk "
				 "under this connection's files");
	}
	return 0;
}
