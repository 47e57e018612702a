/* SPDX-License-Identifier: BSD-3-Clause */

/* A scan's commands as libsode would never send them, and a session that is lost under a scan. */

#include "client/conn.h"
#include "client/handles.h"
#include "client/queue.h"
#include "client/transfer.h"
#include "resubmit/scan_wire.h"
#include "support/scans.h"

#define BODY 20000U

struct message {
	struct sode_wire_scan scan;
	struct churn_params params;
};

static struct sode_queue *g_queue;
static struct sode_wire_scan_reply g_reply;
static struct message g_good;

static int
setup(void **state)
{
	static const struct churn_params params = {};
	struct sode_scan scan;

	rig_setup(state);
	scans_setup();
	scan = churn_read(&params, 0, "device");
	scan.length = 1;
	check_read(&scan);
	g_good = (struct message){
		.scan = {.program = g_churn->id,
			 .map = g_data_file->scope + g_data_file->source->version,
			 .scan = 77,
			 .spec = {.length = 100,
				  .capacity = 2 * BODY,
				  .params_len = sizeof(params),
				  .fuel = 1U << 20,
				  .timeout_ms = 10000},
			 .flags = SODE_WIRE_SCAN_KEEP},
		.params = {.body = BODY},
	};
	assert_ok(sode_queue_create_blocking(g_rig.conn, &g_queue));
	return 0;
}

static int
teardown(void **state)
{
	sode_queue_destroy(g_queue);
	return scans_teardown(state);
}

/* These three return the status. */
static int
send_command(struct sode_wire_cmd wire, void *data, uint32_t len, const struct message *message)
{
	struct sode_transfer transfer;

	sode_transfer_command(&transfer, &wire, data, len);
	if (message != NULL) {
		sode_transfer_add_message(&transfer, &g_queue->link, message, sizeof(*message));
	}
	assert_int_not_equal(sode_link_run(&g_queue->link, &transfer, 0), -ENOTCONN);
	return transfer.status;
}

static int
send_scan(const struct message *message)
{
	return send_command((struct sode_wire_cmd){.opcode = SODE_OP_SCAN}, &g_reply,
			    sizeof(g_reply), message);
}

static int
drop(uint64_t id)
{
	return send_command((struct sode_wire_cmd){.opcode = SODE_OP_DROP, .ticket = id}, NULL, 0,
			    NULL);
}

static void
any_number_may_be_at_an_extreme(void **state)
{
	static const uint32_t extremes[] = {0, 1, 2, 1U << 16, INT32_MAX, UINT32_MAX};
	struct message message = g_good;

	message.scan.spec.offset = SCAN_DATA_SIZE - 99;
	assert_int_equal(send_scan(&message), SODE_STATUS_MALFORMED);
	for (size_t at = 0; at < sizeof(message.scan); at += sizeof(uint32_t)) {
		FOR_EACH(extreme, extremes) {
			message = g_good;
			memcpy((uint8_t *)&message + at, extreme, sizeof(*extreme));
			if (send_scan(&message) == 0) {
				assert_int_equal(drop(g_reply.header.ticket), 0);
			}
		}
	}
	assert_int_equal(send_scan(&g_good), 0);
	assert_int_equal(g_reply.header.len, sizeof(g_reply) + sizeof(struct churn_receipt) + BODY);
	assert_int_equal(drop(g_good.scan.scan), 0);
}

static void
a_store_needs_the_lease_and_stays_within_its_reply(void **state)
{
	const struct sode_grant *grant = g_data_file->grant;
	const struct sode_wire_cmd good = {.opcode = SODE_OP_STORE_KEPT,
					   .mount = grant->journal.mount,
					   .epoch = grant->epoch,
					   .offset = g_rig.conn->capacity - 4096,
					   .length = 4096};
	struct sode_wire_store source = {.at = sizeof(g_reply) + sizeof(struct churn_receipt)};
	uint8_t block[4096];
	struct sode_wire_cmd wire;
	struct sode_file *raw;

	assert_ok(sode_open_raw(g_rig.conn, good.offset, sizeof(block), &raw));
	assert_int_equal(send_scan(&g_good), 0);
	source.ticket = g_reply.header.ticket;
#define REFUSED(change, status)                                                                    \
	wire = good;                                                                               \
	wire.change;                                                                               \
	assert_int_equal(send_command(wire, &source, sizeof(source), NULL), status)
	REFUSED(epoch--, SODE_STATUS_FENCED);
	REFUSED(mount--, SODE_STATUS_FENCED);
	REFUSED(offset += 512, SODE_STATUS_MALFORMED);
	REFUSED(offset--, SODE_STATUS_MALFORMED);
	REFUSED(length = 0, SODE_STATUS_MALFORMED);
	source.at += BODY - 4095;
	REFUSED(length = 4096, SODE_STATUS_MALFORMED);
	source.at -= BODY - 4095;
	assert_int_equal(sode_pread(raw, block, sizeof(block), 0), sizeof(block));
	assert_true(spdk_mem_all_zero(block, sizeof(block)));

	assert_int_equal(send_command(good, &source, sizeof(source), NULL), 0);
	assert_int_equal(sode_pread(raw, block, sizeof(block), 0), sizeof(block));
	assert_memory_equal(block, g_data, g_good.scan.spec.length);
	assert_int_equal(drop(g_good.scan.scan), 0);
	REFUSED(length = 4096, SODE_STATUS_EXPIRED);
#undef REFUSED
	sode_close(raw);
}

/* Its memory is not cleared, so pieces that overlap would let an earlier request show. */
static void
a_long_message_takes_each_piece_once(void **state)
{
	struct sode_wire_cmd put = {.opcode = SODE_OP_PUT,
				    .tag = 1,
				    .length = 4096,
				    .message_len = SODE_MAX_MESSAGE + 1};

	assert_int_equal(send_command(put, g_data, put.length, NULL), SODE_STATUS_MALFORMED);
	put.action = SODE_PUT_LONG;
	assert_int_equal(send_command(put, g_data, put.length, NULL), 0);
	assert_int_equal(send_command(put, g_data, put.length, NULL), SODE_STATUS_MALFORMED);
	put.offset = 4097;
	assert_int_equal(send_command(put, g_data, put.length, NULL), SODE_STATUS_MALFORMED);
	put = (struct sode_wire_cmd){.opcode = SODE_OP_PUT,
				     .tag = 2,
				     .action = SODE_PUT_LONG,
				     .length = 4096,
				     .message_len = SODE_MAX_SCAN_MESSAGE + 1};
	assert_int_equal(send_command(put, g_data, put.length, NULL), SODE_STATUS_MALFORMED);
}

static void
cut_session(void)
{
	struct sode_session *session = sode_conn_get_session(g_rig.conn);

	sode_conn_interrupt(g_rig.conn, session);
	sode_session_put(session);
}

struct cutter {
	const uint8_t *expected;
	uint32_t chunks;
};

static int
check_and_cut(const void *output, size_t len, void *arg)
{
	struct cutter *cutter = arg;

	assert_int_equal(memcmp(output, cutter->expected, len), 0);
	cutter->expected += len;
	if (++cutter->chunks == 2) {
		cut_session();
	}
	return 0;
}

static void
a_scan_goes_on_in_the_next_session(void **state)
{
	FOR_EACH(side, g_sides) {
		struct sode_scan scan = churn_read(&g_good.params, 100000, *side);
		uint64_t reconnects = g_rig.conn->reconnects;
		size_t len;
		uint8_t *expected = churn_model(&scan, &len);
		struct cutter cutter = {.expected = expected};

		scan.consume = check_and_cut;
		scan.consume_arg = &cutter;
		assert_ok(sode_scan(&scan));
		assert_int_equal(cutter.expected - expected, len);
		assert_int_equal(g_rig.conn->reconnects, reconnects + 1);
		free(expected);
	}
}

static void
expect_success(struct sode_scan *scan, int status, void *arg)
{
	assert_ok(status);
}

static void
a_write_is_whole_after_a_lost_session(void **state)
{
	const struct churn_params params = {.body = 512 * 512 - sizeof(struct churn_receipt)};

	FOR_EACH(side, g_sides) {
		struct sode_scan scan = churn_write(rig_create("out", "", 0), &params, 100, *side);
		struct sode_volume_info info = {.size = sizeof(info)};
		uint64_t room;
		uint8_t *expected;
		size_t len;

		scan.length = 1600;
		assert_ok(sode_volume_get_info(g_rig.volume, &info));
		room = info.available;
		assert_ok(sode_scan_submit(g_queue, &scan, expect_success, NULL));
		while (room - info.available <= params.body * 2 && sode_poll(g_queue) == 0) {
			assert_ok(sode_volume_get_info(g_rig.volume, &info));
		}
		cut_session();
		sode_wait(g_queue);
		expected = churn_model(&scan, &len);
		assert_file_holds(scan.file, expected, len);
		free(expected);
		sode_close(scan.file);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_number_may_be_at_an_extreme),
		cmocka_unit_test(a_store_needs_the_lease_and_stays_within_its_reply),
		cmocka_unit_test(a_long_message_takes_each_piece_once),
		cmocka_unit_test(a_scan_goes_on_in_the_next_session),
		cmocka_unit_test(a_write_is_whole_after_a_lost_session),
	};

	return rig_run("scan wire", tests, setup, teardown) != 0;
}
