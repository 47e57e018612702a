/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs that libsode would never send. The target answers each, and goes on serving. */

#include "client/conn.h"
#include "client/handles.h"
#include "client/transfer.h"
#include "support/chains.h"

struct message {
	struct sode_wire_run run;
	uint64_t map;
	struct sode_wire_state state;
	struct sode_trail_entry read;
	struct sode_wire_patch patch;
	struct script script;
};

static struct sode_file *g_raw;
static struct message g_good;

/* Its program never ends well, so the device has not learned how long such chains are. */
static int
setup(void **state)
{
	struct script script = {.steps = {{SCRIPT_RETURN, .value = 1}}};
	struct sode_request request;
	uint32_t scratch_at;

	world_setup(state);
	assert_ok(sode_open_raw(g_rig.conn, 0, 1U << 20, &g_raw));
	request = script_request(&script, &g_raw, "device");
	assert_fails(sode_run(&request), -ECANCELED, "returned 1");

	scratch_at = sode_code_layout(g_script->code)->prefix_size;
	g_good = (struct message){
		.run = {g_script->id, sode_wire_inline_spec(8)},
		.map = g_raw->scope + g_raw->source->version,
		.state = {.scratch_at = scratch_at, .read_count = 1},
		.read = {.length = 512},
		.patch = {scratch_at, sizeof(script)},
		.script = script,
	};
	return 0;
}

static int
teardown(void **state)
{
	sode_close(g_raw);
	return world_teardown(state);
}

/* Returns why the chain failed, or 0 if the run was refused or did not fail. */
static uint16_t
send_run(const struct message *message)
{
	static struct sode_link tags;
	struct {
		struct sode_wire_reply header;
		struct sode_failure failure;
	} reply = {};
	struct sode_transfer transfer;

	sode_transfer_command(
		&transfer,
		&(struct sode_wire_cmd){.opcode = SODE_OP_RUN, .policy = SODE_POLICY_DEVICE + 1},
		&reply, sizeof(reply));
	sode_transfer_add_message(&transfer, &tags, message, sizeof(*message));
	assert_int_not_equal(sode_pool_transfer(g_rig.conn, &transfer), -ENOTCONN);
	return reply.header.kind == SODE_REPLY_FAILED ? reply.failure.cause : 0;
}

static void
a_chain_at_the_last_possible_hop_passes_its_limit(void **state)
{
	struct message message = g_good;

	assert_int_equal(send_run(&message), SODE_CAUSE_RETURNED);
	message.state.hop = UINT32_MAX;
	assert_int_equal(send_run(&message), SODE_CAUSE_HOP_LIMIT);
}

static void
any_number_may_be_at_an_extreme(void **state)
{
	static const uint32_t extremes[] = {0, 1, 2, 16, 1U << 16, INT32_MAX, 1U << 31, UINT32_MAX};
	static const char *const profiles[] = {"{\"processors\": {\"count\": 2}}", NULL};

	FOR_EACH(profile, profiles) {
		assert_ok(rig_set_profile(*profile));
		for (size_t at = 0; at < offsetof(struct message, script); at += sizeof(uint32_t)) {
			FOR_EACH(extreme, extremes) {
				struct message message = g_good;

				memcpy((uint8_t *)&message + at, extreme, sizeof(*extreme));
				send_run(&message);
			}
		}
		assert_int_equal(send_run(&g_good), SODE_CAUSE_RETURNED);
		check_walk(&g_world, walk_simple_shape(0), "device");
	}
}

static void
a_write_from_a_lost_session_is_refused(void **state)
{
	const struct sode_grant *grant = g_world.files[0]->grant;
	struct sode_wire_cmd late = {
		.opcode = SODE_OP_ZERO,
		.mount = grant->journal.mount,
		.epoch = grant->epoch,
		.offset = g_rig.conn->capacity - 4096,
	};
	struct sode_session *session = sode_conn_get_session(g_rig.conn);
	struct sode_transfer transfer;

	sode_transfer_range(&transfer, &late, NULL, 4096);
	assert_ok(sode_pool_transfer(g_rig.conn, &transfer));
	sode_conn_interrupt(g_rig.conn, session);
	sode_session_put(session);
	assert_ok(sode_sync(g_world.files[0]));

	sode_transfer_range(&transfer, &late, NULL, 4096);
	assert_fails(sode_pool_transfer(g_rig.conn, &transfer), -ENOLCK, "lease");
	assert_int_equal(sode_pwrite(g_world.files[0], g_world.bytes[0], 1, 0), 1);
	check_walk(&g_world, walk_simple_shape(0), "device");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_chain_at_the_last_possible_hop_passes_its_limit),
		cmocka_unit_test(any_number_may_be_at_an_extreme),
		cmocka_unit_test(a_write_from_a_lost_session_is_refused),
	};

	return rig_run("wire", tests, setup, teardown) != 0;
}
