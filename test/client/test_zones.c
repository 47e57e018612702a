/* SPDX-License-Identifier: BSD-3-Clause */

/* Changing zones, through libsode and through SPDK's own driver for zoned namespaces. */

#include "client/conn.h"
#include "client/queue.h"
#include "client/transfer.h"
#include "client/zone_append.h"
#include "spdk/env.h"
#include "spdk/nvme_zns.h"
#include "support/zones.h"

#define ZONES 160U
#define BLOCK 512U

static int
setup(void **state)
{
	zones_start((struct rig_opts){.mib = ZONES, .two_reactors = true});
	return 0;
}

static int
check_next_zone(const struct sode_zone_info *info, void *arg)
{
	uint64_t *next = arg;

	assert_int_equal(info->zone, *next);
	assert_int_equal(info->start, *next * ZONE_SIZE);
	assert_int_equal(info->capacity, ZONE_CAPACITY);
	assert_int_equal(info->written, *next == ZONES - 1 ? BLOCK : 0);
	++*next;
	return 0;
}

static int
stop_at_once(const struct sode_zone_info *info, void *arg)
{
	return 7;
}

static void
a_report_has_every_zone_in_order(void **state)
{
	struct sode_zones_info zones = {.size = sizeof(zones)};
	uint64_t next = 1;

	assert_ok(sode_conn_get_zones(g_rig.conn, &zones));
	assert_int_equal(zones.zone_count, ZONES);
	assert_int_equal(zones.zone_size, ZONE_SIZE);
	assert_ok(sode_zone_append(g_other, ZONES - 1, g_bytes, BLOCK, NULL));
	assert_ok(sode_zone_report(g_rig.conn, 1, check_next_zone, &next));
	assert_int_equal(next, ZONES);
	assert_int_equal(sode_zone_report(g_rig.conn, 0, stop_at_once, NULL), 7);
}

static void
a_zone_is_written_in_order_until_it_is_full(void **state)
{
	static const size_t lengths[] = {BLOCK, 0, 300U << 10, 7 * BLOCK};
	struct sode_file *file = zone_fill(2, 0);
	uint64_t end = 0, offset;

	assert_zone(2, SODE_ZONE_EMPTY, 0);
	FOR_EACH(len, lengths) {
		assert_ok(sode_zone_append(g_other, 2, g_bytes + end, *len, &offset));
		assert_int_equal(offset, end);
		end += *len;
		assert_zone(2, SODE_ZONE_IMPLICITLY_OPEN, end);
		assert_file_holds(file, g_bytes, end);
	}
	assert_fails(sode_zone_append(g_other, 2, g_bytes, ZONE_CAPACITY - end + BLOCK, NULL),
		     -ENOSPC, "too full");
	rig_write(file, g_bytes + end, ZONE_CAPACITY - end - BLOCK, end);
	assert_fails(sode_zone_append(g_other, 2, g_bytes, 2 * BLOCK, NULL), -ENOSPC, "too full");
	rig_write(file, g_bytes + ZONE_CAPACITY - BLOCK, BLOCK, ZONE_CAPACITY - BLOCK);
	assert_zone(2, SODE_ZONE_FULL, ZONE_CAPACITY);
	assert_fails(sode_zone_append(g_other, 2, g_bytes, BLOCK, NULL), -ENOSPC, "zone 2 is full");
	assert_fails(sode_pwrite(file, g_bytes, BLOCK, ZONE_CAPACITY), -ENOSPC, "zone 2 is full");
	assert_ok(sode_sync(file));
	assert_file_holds(file, g_bytes, ZONE_CAPACITY);
	assert_zone(3, SODE_ZONE_EMPTY, 0);
	sode_close(file);
}

static void
a_finish_keeps_the_bytes_and_a_reset_drops_them(void **state)
{
	struct sode_file *file = zone_fill(0, ZONE_CAPACITY);

	zone_rewrite(0, BLOCK, BLOCK);
	assert_ok(sode_zone_append(g_other, 5, g_bytes, BLOCK, NULL));
	assert_ok(sode_zone_finish(g_other, 0));
	assert_ok(sode_zone_finish(g_other, 0));
	assert_zone(0, SODE_ZONE_FULL, BLOCK);
	assert_zone(5, SODE_ZONE_IMPLICITLY_OPEN, BLOCK);
	assert_file_holds(file, g_bytes + BLOCK, BLOCK);
	assert_fails(sode_zone_append(g_other, 0, g_bytes, BLOCK, NULL), -ENOSPC, "is full");

	assert_ok(sode_zone_finish(g_other, SODE_ALL_ZONES));
	assert_zone(5, SODE_ZONE_FULL, BLOCK);
	assert_zone(4, SODE_ZONE_EMPTY, 0);
	assert_ok(sode_zone_reset(g_other, 0));
	assert_ok(sode_zone_reset(g_other, 0));
	assert_zone(0, SODE_ZONE_EMPTY, 0);
	assert_zone(5, SODE_ZONE_FULL, BLOCK);
	assert_file_holds(file, "", 0);
	sode_close(file);
}

static void
wrong_calls_are_refused_and_change_nothing(void **state)
{
	struct sode_file *file = zone_fill(1, BLOCK), *absent;
	struct sode_volume *volume;

	assert_fails(sode_zone_append(g_other, 1, g_bytes, 100, NULL), -EINVAL, "whole blocks");
	assert_fails(sode_zone_append(g_other, 1, NULL, BLOCK, NULL), -EINVAL, NULL);
	assert_fails(sode_zone_append(g_other, ZONES, g_bytes, BLOCK, NULL), -ERANGE, "no zone");
	assert_fails(sode_zone_reset(g_other, ZONES), -ERANGE, "the last is 159");
	assert_fails(sode_open_zone(g_other, SODE_ALL_ZONES, &absent), -ERANGE, "no zone");
	assert_fails(sode_pwrite(file, g_bytes, BLOCK, 0), -ESPIPE, "only at its end");
	assert_fails(sode_pwrite(file, g_bytes, BLOCK, 2 * BLOCK), -ESPIPE, "only at its end");
	assert_fails(sode_pwrite(file, g_bytes, BLOCK, UINT64_MAX), -ESPIPE, "only at its end");
	assert_fails(sode_truncate(file, 0), -ENOTSUP, "reset it");
	assert_fails(sode_format(g_other, NULL), -ENOTSUP, "is zoned");
	assert_fails(sode_mount(g_other, NULL, &volume), -ENOTSUP, "is zoned");
	assert_file_holds(file, g_bytes, BLOCK);
	sode_close(file);
}

/* Longer than a command can carry. */
#define RECORD (192U << 10)

struct appender {
	pthread_t thread;
	struct sode_conn *conn;
	const uint8_t *record;
	uint64_t offset;
	int rc;
};

static void *
append_record(void *arg)
{
	struct appender *appender = arg;

	appender->rc =
		sode_zone_append(appender->conn, 0, appender->record, RECORD, &appender->offset);
	return NULL;
}

static void
long_appends_at_once_do_not_mix(void **state)
{
	struct appender appenders[ZONE_CAPACITY / RECORD + 1];
	struct sode_file *file = zone_fill(0, 0);
	uint8_t *got = must_alloc(RECORD);
	int refused = 0;

	for (size_t i = 0; i < SPDK_COUNTOF(appenders); i++) {
		appenders[i] = (struct appender){.conn = i % 2 ? g_other : g_rig.conn,
						 .record = g_bytes + i};
		assert_ok(pthread_create(&appenders[i].thread, NULL, append_record, &appenders[i]));
	}
	FOR_EACH(appender, appenders) {
		pthread_join(appender->thread, NULL);
		if (appender->rc == -ENOSPC) {
			refused++;
			continue;
		}
		assert_int_equal(appender->rc, 0);
		assert_int_equal(sode_pread(file, got, RECORD, appender->offset), RECORD);
		assert_memory_equal(got, appender->record, RECORD);
	}
	assert_int_equal(refused, 1);
	free(got);
	sode_close(file);
}

static void
a_long_append_keeps_others_out_until_a_reset_ends_it(void **state)
{
	struct sode_append append = {.offset = SODE_ZONE_ANYWHERE, .len = RECORD};
	struct sode_transfer rival;
	struct sode_queue *queue;

	assert_ok(sode_pool_borrow(g_rig.conn, NULL, &queue));
	append.link = &queue->link;
	assert_ok(sode_append_claim(&append));
	assert_ok(sode_append_put(&append, g_bytes, BLOCK));
	sode_transfer_command(&rival, &(struct sode_wire_cmd){.opcode = SPDK_NVME_OPC_ZONE_APPEND},
			      g_bytes, BLOCK);
	assert_fails(sode_zone_send(g_other, &rival, "it"), -EBUSY, "others' appends");
	zone_rewrite(0, 0, 2 * BLOCK);
	assert_fails(sode_append_put(&append, g_bytes, BLOCK), -ESTALE, "reset or finished");
	sode_pool_return(g_rig.conn, queue);
	assert_zone(0, SODE_ZONE_IMPLICITLY_OPEN, 2 * BLOCK);
}

#define GENERATIONS 60

/* Each generation of zone 0 is one byte over and over, and never zero. */
static void *
rewrite_in_generations(void *done)
{
	uint8_t *bytes = must_alloc(RECORD);

	for (int generation = 1; generation <= GENERATIONS; generation++) {
		memset(bytes, generation, RECORD);
		assert_ok(sode_zone_reset(g_other, 0));
		assert_ok(sode_zone_append(g_other, 0, bytes, RECORD, NULL));
		assert_ok(sode_zone_append(g_other, 0, bytes, RECORD, NULL));
	}
	free(bytes);
	*(atomic_bool *)done = true;
	return NULL;
}

static void
a_read_among_resets_has_the_bytes_of_one_generation(void **state)
{
	struct sode_file *file = zone_fill(0, 0);
	uint8_t *got = must_alloc(ZONE_CAPACITY);
	atomic_bool done = false;
	pthread_t writer;

	assert_ok(pthread_create(&writer, NULL, rewrite_in_generations, &done));
	for (bool last = false; !last;) {
		ssize_t len;

		last = done;
		len = sode_pread(file, got, ZONE_CAPACITY, 0);
		assert_true(len >= 0 || len == -ESTALE);
		assert_true(len <= 0 || (got[0] != 0 && memcmp(got, got + 1, len - 1) == 0));
		assert_true(!last || (len == 2 * RECORD && got[0] == GENERATIONS));
	}
	pthread_join(writer, NULL);
	free(got);
	sode_close(file);
}

static void
an_open_zone_outlasts_a_lost_session(void **state)
{
	struct sode_session *session = sode_conn_get_session(g_rig.conn);
	struct sode_file *file = zone_fill(0, BLOCK);

	sode_conn_interrupt(g_rig.conn, session);
	sode_session_put(session);
	rig_write(file, g_bytes + BLOCK, RECORD, BLOCK);
	assert_file_holds(file, g_bytes, BLOCK + RECORD);
	sode_close(file);
}

static struct spdk_nvme_qpair *g_qpair;
static struct spdk_nvme_cpl g_cpl;

static void
keep_completion(void *arg, const struct spdk_nvme_cpl *cpl)
{
	g_cpl = *cpl;
}

/* Waits for the command that returned `rc`, and gives its status type and code. */
static int
nvme_status(int rc)
{
	time_t start = time(NULL);

	assert_int_equal(rc, 0);
	while (spdk_nvme_qpair_process_completions(g_qpair, 1) == 0) {
		assert_patience(start);
		sched_yield();
	}
	return g_cpl.status.sct << 8 | g_cpl.status.sc;
}

#define NVME(call, ...)                                                                            \
	nvme_status(spdk_nvme_##call(ns, g_qpair, __VA_ARGS__, keep_completion, NULL))
#define NVME_IO(call, ...)                                                                         \
	nvme_status(spdk_nvme_##call(ns, g_qpair, __VA_ARGS__, keep_completion, NULL, 0))

static void
any_initiator_sees_a_zoned_namespace(void **state)
{
	struct sode_session *session = sode_conn_get_session(g_other);
	struct spdk_nvme_ns *ns = spdk_nvme_ctrlr_get_ns(session->ctrlr, g_other->nsid);
	uint8_t *buf = spdk_dma_zmalloc(4096, 4096, NULL);
	const struct spdk_nvme_zns_zone_report *report = (void *)buf;
	const uint64_t zone = ZONE_SIZE / BLOCK;
	const uint8_t zeros[BLOCK] = {};

	g_qpair = spdk_nvme_ctrlr_alloc_io_qpair(session->ctrlr, NULL, 0);
	assert_int_equal(spdk_nvme_ns_get_csi(ns), SPDK_NVME_CSI_ZNS);
	assert_int_equal(spdk_nvme_zns_ns_get_num_zones(ns), ZONES);
	memcpy(buf, g_bytes, 4096);
	assert_int_equal(NVME_IO(ns_cmd_write, buf, zone, 1), 0);
	assert_int_equal(NVME_IO(ns_cmd_write, buf, zone, 1), 0x1bc);
	assert_int_equal(NVME_IO(zns_zone_append, buf, zone, 2), 0);
	assert_int_equal(g_cpl.cdw0, zone + 1);
	assert_int_equal(NVME_IO(zns_zone_append, buf, zone + 1, 1), SPDK_NVME_SC_INVALID_FIELD);
	assert_int_equal(NVME_IO(zns_zone_append, buf, ZONES * zone, 1),
			 SPDK_NVME_SC_LBA_OUT_OF_RANGE);

	zone_rewrite(0, 0, BLOCK);
	assert_int_equal(NVME_IO(ns_cmd_read, buf, 0, 2), 0);
	assert_memory_equal(buf, g_bytes, BLOCK);
	assert_memory_equal(buf + BLOCK, zeros, BLOCK);
	assert_int_equal(NVME_IO(ns_cmd_read, buf, zone - 1, 2), 0);
	assert_memory_equal(buf, zeros, BLOCK);
	assert_memory_equal(buf + BLOCK, g_bytes, BLOCK);

	/* SPDK's vfio-user target misjudges the length of these, unless libsode sends them. */
	if (g_rig.tcp) {
		assert_int_equal(NVME(zns_close_zone, zone, false), 0);
		assert_int_equal(NVME(zns_open_zone, 3 * zone, false), 0);
		assert_zone(3, SODE_ZONE_EXPLICITLY_OPEN, 0);
		assert_int_equal(NVME(zns_close_zone, 4 * zone, false), 0x1bf);
		assert_int_equal(
			NVME(zns_report_zones, buf, 4096, 0, SPDK_NVME_ZRA_LIST_ZSC, false), 0);
		assert_int_equal(report->nr_zones, 1);
		assert_int_equal(report->descs[0].wp, zone + 3);
		assert_int_equal(NVME(zns_finish_zone, zone, false), 0);
		assert_int_equal(NVME_IO(zns_zone_append, buf, zone, 1), 0x1b9);
		assert_int_equal(NVME(zns_reset_zone, 0, true), 0);
		assert_zone(1, SODE_ZONE_EMPTY, 0);
	}
	spdk_nvme_ctrlr_free_io_qpair(g_qpair);
	spdk_dma_free(buf);
	sode_session_put(session);
}

static void
any_number_in_a_command_may_be_at_an_extreme(void **state)
{
	static const uint8_t opcodes[] = {SPDK_NVME_OPC_ZONE_MGMT_SEND,
					  SPDK_NVME_OPC_ZONE_MGMT_RECV,
					  SPDK_NVME_OPC_ZONE_APPEND,
					  SODE_OP_ZONE_CLAIM,
					  SODE_OP_ZONE_STATE,
					  SODE_OP_READ,
					  SODE_OP_WRITE,
					  SODE_OP_ZERO,
					  SODE_OP_LEASE,
					  SODE_OP_STORE_KEPT};
	static const uint8_t dwords[] = {2, 4, 5, 10, 11, 13, 14, 15};
	static const uint32_t extremes[] = {1, 5, BLOCK, 1U << 16, 1U << 31, UINT32_MAX};
	struct sode_file *file = zone_fill(7, BLOCK);
	uint8_t data[BLOCK] = {};

	FOR_EACH(opcode, opcodes) {
		FOR_EACH(dword, dwords) {
			FOR_EACH(extreme, extremes) {
				struct sode_wire_cmd wire = {.opcode = *opcode, .mount = 1};
				struct sode_transfer transfer;

				memcpy((uint8_t *)&wire + 4 * *dword, extreme, sizeof(*extreme));
				sode_transfer_command(&transfer, &wire, data,
						      *opcode & 3 ? BLOCK : 0);
				assert_int_not_equal(sode_pool_transfer(g_other, &transfer),
						     -ENOTCONN);
			}
		}
	}
	assert_file_holds(file, g_bytes, BLOCK);
	sode_close(file);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		zone_test(a_report_has_every_zone_in_order),
		zone_test(a_zone_is_written_in_order_until_it_is_full),
		zone_test(a_finish_keeps_the_bytes_and_a_reset_drops_them),
		zone_test(wrong_calls_are_refused_and_change_nothing),
		zone_test(long_appends_at_once_do_not_mix),
		zone_test(a_long_append_keeps_others_out_until_a_reset_ends_it),
		zone_test(a_read_among_resets_has_the_bytes_of_one_generation),
		zone_test(an_open_zone_outlasts_a_lost_session),
		zone_test(any_initiator_sees_a_zoned_namespace),
		zone_test(any_number_in_a_command_may_be_at_an_extreme),
	};

	return rig_run("zones", tests, setup, zones_teardown) != 0;
}
