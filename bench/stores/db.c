/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/stores/db.h"

#include "bench/failure.h"
#include "spdk/env.h"
#include "util/error.h"

int
bench_db_open(struct bench_db *db, const struct bench_layout *layout,
	      const struct bench_records *records, const char *target)
{
	int rc;

	*db = (struct bench_db){
		.ops = layout->ops,
		.records = records,
		.small_cache = layout->cache_mib > 0,
		.count = records->loaded,
		.versions = calloc(records->capacity, sizeof(*db->versions)),
		.insert_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	for (uint32_t i = 0; i < BENCH_DB_LOCKS; i++) {
		pthread_mutex_init(&db->update_locks[i], NULL);
	}
	rc = db->versions != NULL ? db->ops->open(layout, target, &db->store) : sode_fail_nomem();
	for (uint32_t i = 0; rc == 0 && i < BENCH_DB_MAX_THREADS; i++) {
		rc = db->ops->open_session(db->store, &db->sessions[i]);
	}
	return rc;
}

int
bench_db_close(struct bench_db *db, int rc)
{
	struct bench_failure failure = {};

	bench_failure_keep(&failure, rc);
	bench_failure_keep(&failure, db->store != NULL ? db->ops->close(db->store) : 0);
	free(db->versions);
	*db = (struct bench_db){};
	return bench_failure_raise(&failure);
}

int
bench_db_settle(struct bench_db *db)
{
	return db->small_cache && db->ops->checkpoint != NULL ? db->ops->checkpoint(db->sessions[0])
							      : 0;
}

/* With other threads, the store may have any version from `oldest` to one still being written. */
static bool
matches(struct bench_db *db, uint32_t number, uint32_t oldest, const struct bench_record *found)
{
	uint32_t newest = db->versions[number] + 1;
	struct bench_record record;

	for (uint32_t version = oldest; version <= newest; version++) {
		bench_record_make(number, version, &record);
		if (memcmp(&record, found, sizeof(record)) == 0) {
			return true;
		}
	}
	return false;
}

static int
fail_wrong(const struct bench_db *db, const char *what, uint32_t number)
{
	return sode_fail(-EBADMSG, "%s gave a wrong answer to a %s, at record %u", db->ops->name,
			 what, number);
}

static int
read_record(struct bench_db *db, struct bench_session *session, uint32_t number, uint64_t *ticks)
{
	uint32_t oldest = db->versions[number];
	struct bench_record record;
	uint64_t start;
	int rc;

	bench_record_make(number, 0, &record);
	memset(record.value, 0, sizeof(record.value));
	start = spdk_get_ticks();
	rc = db->ops->read(session, &record);
	*ticks = spdk_get_ticks() - start;
	return rc != 0 || matches(db, number, oldest, &record) ? rc
							       : fail_wrong(db, "read", number);
}

static int
update(struct bench_db *db, struct bench_session *session, uint32_t number, uint64_t *ticks)
{
	pthread_mutex_t *lock = &db->update_locks[number % BENCH_DB_LOCKS];
	struct bench_record record;
	uint64_t start;
	int rc;

	pthread_mutex_lock(lock);
	bench_record_make(number, db->versions[number] + 1, &record);
	start = spdk_get_ticks();
	rc = db->ops->update(session, &record);
	*ticks = spdk_get_ticks() - start;
	db->versions[number] += rc == 0;
	pthread_mutex_unlock(lock);
	return rc;
}

static int
insert(struct bench_db *db, struct bench_session *session, uint64_t *ticks)
{
	struct bench_record record;
	uint64_t start;
	int rc;

	pthread_mutex_lock(&db->insert_lock);
	bench_record_make(db->count, 0, &record);
	start = spdk_get_ticks();
	rc = db->count < db->records->capacity
		     ? db->ops->insert(session, &record)
		     : sode_fail(-ENOSPC, "the benchmark has run out of records to insert");
	*ticks = spdk_get_ticks() - start;
	db->count += rc == 0;
	pthread_mutex_unlock(&db->insert_lock);
	return rc;
}

/* No record may be missing, except those that other threads inserted after the first `count`. */
static int
check_scan(struct bench_db *db, const struct bench_ycsb_op *op, uint32_t count,
	   const uint32_t *versions, const struct bench_record *found, uint32_t found_count)
{
	const struct bench_records *records = db->records;
	uint32_t place = records->places[op->number], seen = 0, newest = db->count;

	for (; place < records->capacity && seen < op->scan_length; place++) {
		uint32_t number = records->order[place];

		if (number >= count) {
			seen += number <= newest && seen < found_count &&
				matches(db, number, 0, &found[seen]);
		} else if (seen < found_count && matches(db, number, *versions, &found[seen])) {
			versions++;
			seen++;
		} else {
			return fail_wrong(db, "scan", number);
		}
	}
	return seen == found_count ? 0 : fail_wrong(db, "scan", op->number);
}

static int
scan(struct bench_db *db, struct bench_session *session, const struct bench_ycsb_op *op,
     uint64_t *ticks)
{
	const struct bench_records *records = db->records;
	/* Of the records that it must meet, as it begins. */
	uint32_t versions[BENCH_YCSB_LONGEST_SCAN] = {};
	struct bench_record found[BENCH_YCSB_LONGEST_SCAN];
	uint32_t count = db->count, place = records->places[op->number];
	uint64_t start;
	int rc;

	for (uint32_t i = 0; i < op->scan_length && place < records->capacity; place++) {
		uint32_t number = records->order[place];

		if (number < count) {
			versions[i++] = db->versions[number];
		}
	}
	bench_record_make(op->number, 0, &found[0]);
	memset(found[0].value, 0, sizeof(found[0].value));
	start = spdk_get_ticks();
	rc = db->ops->scan(session, found, op->scan_length);
	*ticks = spdk_get_ticks() - start;
	return rc < 0 ? rc : check_scan(db, op, count, versions, found, rc);
}

int
bench_db_run(struct bench_db *db, uint32_t thread, const struct bench_ycsb_op *op,
	     struct bench_db_time *time)
{
	struct bench_session *session = db->sessions[thread];
	uint64_t reading = 0, writing = 0;
	int rc;

	switch (op->kind) {
	case BENCH_YCSB_READ:
		rc = read_record(db, session, op->number, &reading);
		break;
	case BENCH_YCSB_UPDATE:
		rc = update(db, session, op->number, &writing);
		break;
	case BENCH_YCSB_INSERT:
		rc = insert(db, session, &writing);
		break;
	case BENCH_YCSB_SCAN:
		rc = scan(db, session, op, &reading);
		break;
	default:
		rc = read_record(db, session, op->number, &reading);
		rc = rc != 0 ? rc : update(db, session, op->number, &writing);
		break;
	}
	*time = (struct bench_db_time){reading + writing, reading};
	return rc;
}
