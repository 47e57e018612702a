/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/journal.h"

#include "client/conn.h"
#include "client/transfer.h"
#include "util/error.h"

/* A write that would pass either is followed by a flush. They bound memory and what a replay sends.
 */
#define MAX_BYTES (16U << 20)
#define MAX_ENTRIES 8192

/* A write that is cut short this often may be what brings the target down. */
#define MAX_SESSIONS 64
#define REPLAY_BUFFERS 4

/* A write's bytes follow it. */
struct entry {
	uint64_t address;
	uint64_t len;
	uint64_t opcode;
};

static uint64_t
entry_size(const struct entry *entry)
{
	return sizeof(*entry) + (entry->opcode == SODE_OP_WRITE ? entry->len : 0);
}

static struct entry *
entry_at(const struct sode_journal *journal, size_t at)
{
	return (struct entry *)(journal->entries + at);
}

int
sode_journal_init(struct sode_journal *journal, uint64_t mount, bool keeps_entries)
{
	/* Only the pages that are used cost memory. */
	*journal = (struct sode_journal){.mount = mount,
					 .entries = keeps_entries ? malloc(MAX_BYTES) : NULL};
	pthread_mutex_init(&journal->lock, NULL);
	return keeps_entries && journal->entries == NULL ? sode_fail_nomem() : 0;
}

void
sode_journal_fini(struct sode_journal *journal)
{
	pthread_mutex_destroy(&journal->lock);
	free(journal->entries);
}

static bool
add_entry(struct sode_journal *journal, const struct entry *entry, const void *data)
{
	uint64_t size = entry_size(entry);

	if (journal->count == MAX_ENTRIES || size > MAX_BYTES - journal->len) {
		return false;
	}
	*entry_at(journal, journal->len) = *entry;
	sode_wire_append(journal->entries + journal->len + sizeof(*entry), data,
			 size - sizeof(*entry));
	journal->len += size;
	journal->count++;
	return true;
}

/* What is left is only what was written during the flush. */
static void
remove_entries(struct sode_journal *journal, uint64_t end)
{
	size_t at = 0;

	for (; journal->removed + at < end; journal->count--) {
		at += entry_size(entry_at(journal, at));
	}
	if (at > 0) {
		journal->len -= at;
		journal->removed += at;
		memmove(journal->entries, journal->entries + at, journal->len);
	}
}

static int
send_range(struct sode_conn *conn, const struct sode_wire_cmd *wire, const void *data, uint64_t len)
{
	struct sode_transfer transfer;

	sode_transfer_range(&transfer, wire, (void *)data, len);
	return sode_pool_transfer(conn, &transfer);
}

/*
 * It succeeds only under the name that it was sent with, so nothing that it covers was lost. That
 * name must last until the entries are gone, or a replay could put them back over what it covered.
 */
static int
flush(struct sode_journal *journal, struct sode_conn *conn, const struct sode_wire_cmd *like)
{
	struct sode_wire_cmd wire = {
		.opcode = SODE_OP_FLUSH, .mount = like->mount, .epoch = like->epoch};
	uint64_t end;
	int rc;

	pthread_mutex_lock(&journal->lock);
	end = journal->removed + journal->len;
	pthread_mutex_unlock(&journal->lock);

	rc = send_range(conn, &wire, NULL, 0);

	pthread_mutex_lock(&journal->lock);
	if (rc == 0 && journal->mount != wire.mount) {
		rc = -ENOLCK;
	} else if (rc == 0 && journal->spoiled) {
		rc = sode_fail(-EIO, "%s: an earlier flush failed, so writes may have been lost",
			       conn->name);
	}
	journal->spoiled |= rc == -EIO;
	if (rc == 0) {
		remove_entries(journal, end);
	}
	pthread_mutex_unlock(&journal->lock);
	return rc;
}

/* Fails with -ENOLCK, as the device would, if the mount has been renamed meanwhile. */
static int
write_and_keep(struct sode_journal *journal, struct sode_conn *conn,
	       const struct sode_wire_cmd *wire, const void *data, uint64_t len)
{
	bool kept;
	int rc = send_range(conn, wire, data, len);

	if (rc != 0 || journal->entries == NULL) {
		return rc;
	}
	pthread_mutex_lock(&journal->lock);
	rc = journal->mount == wire->mount ? 0 : -ENOLCK;
	kept = rc == 0 &&
	       add_entry(journal, &(struct entry){wire->offset, len, wire->opcode}, data);
	pthread_mutex_unlock(&journal->lock);
	return rc != 0 || kept ? rc : flush(journal, conn, wire);
}

int
sode_journal_apply(struct sode_journal *journal, struct sode_conn *conn, struct sode_wire_cmd wire,
		   const void *data, uint64_t len)
{
	for (int i = 0; i < MAX_SESSIONS; i++) {
		int rc;

		wire.mount = journal->mount;
		rc = wire.opcode == SODE_OP_FLUSH ? flush(journal, conn, &wire)
						  : write_and_keep(journal, conn, &wire, data, len);
		if (rc != -ENOLCK || wire.mount == journal->mount) {
			return rc;
		}
	}
	return sode_fail(-ENOTCONN, "%s: the target went away during each of %d tries to write",
			 conn->name, MAX_SESSIONS);
}

void
sode_journal_rename(struct sode_journal *journal)
{
	pthread_mutex_lock(&journal->lock);
	journal->mount++;
	pthread_mutex_unlock(&journal->lock);
}

/* One at a time, since entries may overlap. */
static int
send_entries(struct sode_journal *journal, struct sode_link *link, uint64_t epoch)
{
	struct sode_transfer transfer;
	int rc = 0;

	for (size_t at = 0; at < journal->len && rc == 0; at += entry_size(entry_at(journal, at))) {
		struct entry *entry = entry_at(journal, at);
		struct sode_wire_cmd wire = {
			.opcode = (uint8_t)entry->opcode,
			.mount = journal->mount,
			.epoch = epoch,
			.offset = entry->address,
		};

		sode_transfer_range(&transfer, &wire,
				    entry->opcode == SODE_OP_WRITE ? entry + 1 : NULL, entry->len);
		rc = sode_link_run(link, &transfer, SODE_PATIENCE_MS);
	}
	return rc;
}

int
sode_journal_replay(struct sode_journal *journal, const struct sode_link *keepers, uint64_t epoch)
{
	struct sode_link link = {};
	int rc = 0;

	pthread_mutex_lock(&journal->lock);
	if (journal->len > 0 && (rc = sode_link_open_on(&link, keepers->conn, keepers->pinned, 1,
							REPLAY_BUFFERS)) == 0) {
		rc = send_entries(journal, &link, epoch);
	}
	pthread_mutex_unlock(&journal->lock);
	sode_link_close(&link);
	return rc;
}
