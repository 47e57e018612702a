/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/grant.h"

#include "client/conn.h"
#include "client/transfer.h"
#include "util/error.h"

/* For another client's mount to be granted or refused. */
#define GRANT_WAIT_MS 10000

/* With no link, it borrows one. */
static int
ask(struct sode_conn *conn, struct sode_link *link, const struct sode_grant *grant,
    enum sode_lease_action action, struct sode_wire_lease *lease)
{
	bool renewal = action == SODE_LEASE_RENEW_READ || action == SODE_LEASE_RENEW_WRITE;
	struct sode_wire_cmd wire = {
		.opcode = SODE_OP_LEASE,
		.mount = grant->journal.mount,
		.epoch = grant->epoch,
		.action = action,
		.length = grant->resumptions,
	};
	struct sode_transfer transfer = {};

	for (int waited_ms = 0;; waited_ms++) {
		int rc;

		sode_transfer_command(&transfer, &wire, lease, sizeof(*lease));
		rc = link != NULL ? sode_link_run(link, &transfer, SODE_PATIENCE_MS)
				  : sode_pool_transfer(conn, &transfer);
		if (rc == -ENOMEM && transfer.status == SODE_STATUS_NO_MEMORY && !grant->write) {
			return sode_fail(rc, "%s, or the volume has its limit of %d readers",
					 sode_last_error(), SODE_MAX_READERS);
		}
		if (rc != -EBUSY || transfer.status != SODE_STATUS_AGAIN || renewal ||
		    waited_ms == GRANT_WAIT_MS) {
			return rc;
		}
		usleep(1000);
	}
}

int
sode_grant_acquire(struct sode_conn *conn, struct sode_grant *grant, bool write)
{
	uint64_t reconnects = conn->reconnects;
	struct sode_wire_lease lease = {};
	int rc;

	*grant = (struct sode_grant){.write = write};
	arc4random_buf(&grant->id, sizeof(grant->id));
	/* Its name rises with each session, and must not wrap around. */
	rc = sode_journal_init(&grant->journal, grant->id / 2 + 1,
			       write && conn->reconnect_ms > 0 &&
				       (conn->hello.flags & SODE_HELLO_CAN_FLUSH));
	/* A grant waits for the media, so it is kept off the link that renews other leases. */
	if (rc != 0 ||
	    (rc = ask(conn, NULL, grant, write ? SODE_LEASE_ACQUIRE_WRITE : SODE_LEASE_ACQUIRE_READ,
		      &lease)) != 0) {
		sode_journal_fini(&grant->journal);
		return rc;
	}
	grant->epoch = lease.epoch;
	grant->resumptions = lease.resumptions;
	pthread_mutex_lock(&conn->keeper.lock);
	LIST_INSERT_HEAD(&conn->keeper.grants, grant, link);
	/* The keeper may have reconnected since the answer, without knowing of this lease. */
	if (conn->reconnects != reconnects && sode_grant_resume(&conn->keeper.link, grant) != 0 &&
	    conn->keeper.link.pinned != NULL) {
		sode_conn_interrupt(conn, conn->keeper.link.pinned);
	}
	pthread_mutex_unlock(&conn->keeper.lock);
	return 0;
}

void
sode_grant_release(struct sode_conn *conn, struct sode_grant *grant)
{
	struct sode_wire_lease lease;
	char message[SODE_ERROR_MAX];

	if (grant->epoch == 0) {
		return;
	}
	snprintf(message, sizeof(message), "%s", sode_last_error());
	pthread_mutex_lock(&conn->keeper.lock);
	LIST_REMOVE(grant, link);
	ask(conn, &conn->keeper.link, grant, SODE_LEASE_RELEASE, &lease);
	pthread_mutex_unlock(&conn->keeper.lock);
	sode_journal_fini(&grant->journal);
	grant->epoch = 0;
	sode_set_error("%s", message);
}

/* A failure needs no action: the device itself refuses the commands of a mount that is fenced. */
void
sode_grant_renew(struct sode_link *link, struct sode_grant *grant)
{
	struct sode_wire_lease lease;

	if (grant->failure == 0) {
		ask(link->conn, link, grant,
		    grant->write ? SODE_LEASE_RENEW_WRITE : SODE_LEASE_RENEW_READ, &lease);
	}
}

int
sode_grant_resume(struct sode_link *link, struct sode_grant *grant)
{
	struct sode_wire_lease lease;
	int rc;

	if (grant->failure != 0) {
		return 0;
	}
	if (grant->write) {
		sode_journal_rename(&grant->journal);
	}
	rc = ask(link->conn, link, grant,
		 grant->write ? SODE_LEASE_RESUME_WRITE : SODE_LEASE_RESUME_READ, &lease);
	if (rc == 0) {
		rc = sode_journal_replay(&grant->journal, link, grant->epoch);
	}
	if (rc == 0 || rc == -ENOTCONN || rc == -ENODEV || rc == -ENOMEM || rc == -EMFILE ||
	    rc == -EBUSY) {
		return rc;
	}
	grant->failure = rc == -ENOLCK ? -ENOLCK : -EIO;
	return 0;
}

int
sode_grant_fail(const struct sode_conn *conn, const struct sode_grant *grant)
{
	if (grant->failure == -ENOLCK) {
		return sode_fail(-ENOLCK,
				 "%s: this mount lost its lease while the target was away: another "
				 "mount took the volume, or the volume is gone. Unmount, and mount "
				 "again",
				 conn->name);
	}
	return sode_fail(
		-EIO,
		"%s: the target came back, but its base device failed as this mount "
		"resumed. Writes that were not synced may be lost: unmount, and mount again",
		conn->name);
}
