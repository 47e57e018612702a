/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/reconnect.h"

#include "util/error.h"

/* Open files and requests in flight were checked against the first session's namespace. */
static int
check_same_target(const struct sode_conn *conn, const struct sode_geometry *geometry,
		  const struct sode_wire_hello *hello)
{
	const char *change = NULL;

	if (geometry->block_size != conn->block_size || geometry->max_span < conn->max_span) {
		change = "has other block or transfer sizes";
	} else if (geometry->zone_size != conn->zone_size) {
		change = "has other zones";
	} else if (geometry->capacity < conn->capacity) {
		change = "is smaller";
	} else if ((hello->flags ^ conn->hello.flags) & SODE_HELLO_CAN_FLUSH) {
		change = "has another kind of base";
	} else if (!(hello->flags & SODE_HELLO_RESUMES)) {
		change = "is served by an older release";
	} else if (memcmp(hello->policies, conn->hello.policies,
			  conn->hello.policy_count * sizeof(hello->policies[0])) != 0) {
		change = "has other placement policies";
	}
	return change != NULL ? sode_fail(-EPROTO, "the namespace that came back %s", change) : 0;
}

static int
resume(struct sode_conn *conn, struct sode_session *session)
{
	struct sode_wire_hello hello;
	struct sode_grant *grant;
	int rc;

	if ((rc = sode_keeper_join(conn, session, &hello)) != 0 ||
	    (rc = check_same_target(conn, &session->geometry, &hello)) != 0 ||
	    (rc = sode_disk_check_tie(conn, hello.flags)) != 0) {
		return rc;
	}
	LIST_FOREACH(grant, &conn->keeper.grants, link) {
		if ((rc = sode_grant_resume(&conn->keeper.link, grant)) != 0) {
			return rc;
		}
	}
	return 0;
}

int
sode_reconnect(struct sode_conn *conn)
{
	struct sode_session *session;
	int rc;

	sode_link_close(&conn->keeper.link);
	sode_conn_set_session(conn, NULL);
	sode_pool_poll_idle(&conn->pool);
	sode_pool_poll_idle(&conn->writers);
	if ((rc = sode_session_open(conn, &session)) != 0) {
		return rc;
	}
	if ((rc = resume(conn, session)) != 0) {
		sode_link_close(&conn->keeper.link);
		sode_session_put(session);
		return rc;
	}
	conn->reconnects++;
	sode_conn_set_session(conn, session);
	return 0;
}
