/* SPDX-License-Identifier: BSD-3-Clause */

/* Connecting, and targets that are absent, busy, foreign, stalled or killed. */

#include "support/chains.h"

static const struct sode_connect_opts g_brief = {sizeof(g_brief), .timeout_ms = 300};

static void
a_connection_describes_its_namespace(void **state)
{
	struct sode_conn_info info = {.size = sizeof(info)};

	world_start(&(struct rig_opts){
		.mib = 24, .block_size = 4096, .params = "\"placement\": \"host\""});
	assert_ok(sode_conn_get_info(g_rig.conn, &info));
	assert_int_equal(info.capacity, 24U << 20);
	assert_int_equal(info.block_size, 4096);
	assert_string_equal(info.placement, "host");
	assert_int_equal(check_walk(&g_world, walk_simple_shape(1), NULL).device_hops, 0);
	assert_int_equal(check_walk(&g_world, walk_simple_shape(1), "device").device_hops, 6);
	assert_fails(sode_init(NULL), -EALREADY, "started");
}

static void
connecting_over_and_over_uses_nothing_up(void **state)
{
	struct sode_connect_opts absent = {sizeof(absent), .nsid = 7};
	struct sode_file *raw;
	char byte;

	rig_start(&(struct rig_opts){.blank = true});
	for (int i = 0; i < 12; i++) {
		sode_disconnect(g_rig.conn);
		g_rig.conn = NULL;
		if (i % 4 == 0) {
			assert_true(sode_connect(rig_target(0), &absent, &g_rig.conn) < 0);
			assert_non_null(strstr(sode_last_error(), "namespace 7"));
		}
		assert_ok(sode_connect(rig_target(0), NULL, &g_rig.conn));
		assert_ok(sode_open_raw(g_rig.conn, 0, 1, &raw));
		assert_int_equal(sode_pread(raw, &byte, 1, 0), 1);
		sode_close(raw);
	}
}

static void
an_ordinary_namespace_is_refused(void **state)
{
	rig_start(&(struct rig_opts){.base = RIG_PLAIN});
	assert_fails(sode_connect(rig_target(0), NULL, &g_rig.conn), -EPROTO, "SODE");
}

static void
a_stalled_target_times_out_and_serves_once_it_wakes(void **state)
{
	struct sode_conn *conn;
	int rc;

	rig_start(&(struct rig_opts){.blank = true});
	kill(sode_child_pid(g_rig.child), SIGSTOP);
	rc = sode_connect(rig_target(1), &g_brief, &conn);
	kill(sode_child_pid(g_rig.child), SIGCONT);
	assert_fails(rc, -ETIMEDOUT, rig_target(1));
	assert_ok(sode_connect(rig_target(2), NULL, &conn));
	sode_disconnect(conn);
}

static void
killing_the_target_fails_every_chain_and_later_call(void **state)
{
	struct script script = {.steps = {{SCRIPT_READ_FOR_EVER}}};
	struct sode_request requests[2 * SPDK_COUNTOF(g_placements)];
	struct outcome outcomes[SPDK_COUNTOF(requests)] = {0};
	struct sode_queue *queue;
	char byte;

	world_start(&(struct rig_opts){.reconnect_ms = 50});
	queue = queue_create(0);
	for (size_t i = 0; i < SPDK_COUNTOF(requests); i++) {
		requests[i] = script_request(&script, g_world.files, g_placements[i / 2]);
		requests[i].max_hops = 1U << 24;
		requests[i].timeout_ms = 60000;
		assert_ok(sode_submit(queue, &requests[i], record_outcome, &outcomes[i]));
	}
	check_walks(&g_world, queue, 0, 1, "device");
	kill(sode_child_pid(g_rig.child), SIGKILL);
	sode_queue_destroy(queue);
	FOR_EACH(outcome, outcomes) {
		assert_int_equal(outcome->calls, 1);
		assert_int_equal(outcome->status, -ENOTCONN);
		assert_non_null(strstr(outcome->message, "target"));
	}

	assert_fails(sode_run(&requests[0]), -ENOTCONN, "Reconnecting failed for 50 ms");
	assert_fails(sode_pread(g_world.files[0], &byte, 1, 0), -ENOTCONN, "target");
	assert_fails(sode_pwrite(g_world.files[0], "x", 1, 0), -ENOTCONN, "target");
	assert_fails(sode_queue_create(g_rig.conn, NULL, &queue), -ENOTCONN, "target");
	for (int i = 0; i < WALK_FILES; i++) {
		sode_close(g_world.files[i]);
		g_world.files[i] = NULL;
	}
	assert_fails(sode_unmount(g_rig.volume), -ENOTCONN, "target");
	g_rig.volume = NULL;
	assert_true(sode_child_stop(g_rig.child) != 0);
	g_rig.child = NULL;
}

static void
a_busy_endpoint_is_refused_and_its_client_carries_on(void **state)
{
	struct sode_conn *conn;

	g_rig.tcp = false;
	world_setup(state);
	assert_fails(sode_connect(rig_target(0), &g_brief, &conn), -EBUSY, rig_target(0));
	check_walk(&g_world, walk_simple_shape(1), "device");
}

static void
an_absent_target_is_refused(void **state)
{
	struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	char directory[] = "/tmp/sode-XXXXXX", target[64];
	int unheard = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t len = sizeof(address);
	struct sode_conn *conn;

	assert_non_null(mkdtemp(directory));
	assert_fails(sode_connect(directory, NULL, &conn), -ECONNREFUSED, directory);
	assert_return_code(rmdir(directory), errno);
	assert_fails(sode_connect(directory, NULL, &conn), -ECONNREFUSED, directory);

	/* The port is this test's own, and nothing listens on it. */
	assert(unheard >= 0);
	assert_return_code(bind(unheard, (struct sockaddr *)&address, len), errno);
	assert_return_code(getsockname(unheard, (struct sockaddr *)&address, &len), errno);
	snprintf(target, sizeof(target), "tcp://127.0.0.1:%u", ntohs(address.sin_port));
	assert_fails(sode_connect(target, NULL, &conn), -ECONNREFUSED, target);
	close(unheard);
}

static void
a_tcp_target_is_named_by_url_or_transport_id(void **state)
{
	struct sode_conn *conn;
	const char *port, *nqn;
	char target[256];

	g_rig.tcp = true;
	rig_start(&(struct rig_opts){.blank = true});
	port = rig_target(0) + strlen("tcp://127.0.0.1:");
	nqn = strchr(port, '/');
	snprintf(target, sizeof(target),
		 "trtype:TCP adrfam:IPv4 traddr:127.0.0.1 trsvcid:%.*s subnqn:%s",
		 (int)(nqn - port), port, nqn + 1);
	assert_ok(sode_connect(target, NULL, &conn));
	sode_disconnect(conn);

	snprintf(target, sizeof(target), "%s-absent", rig_target(0));
	assert_fails(sode_connect(target, NULL, &conn), -ECONNREFUSED, "-absent");
	snprintf(target, sizeof(target), "tcp://127.0.0.1:x%s", port);
	assert_fails(sode_connect(target, NULL, &conn), -EINVAL, target);
}

int
main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, world_teardown)
	const struct CMUnitTest tests[] = {
		TEST(a_connection_describes_its_namespace),
		TEST(connecting_over_and_over_uses_nothing_up),
		TEST(an_ordinary_namespace_is_refused),
		TEST(a_stalled_target_times_out_and_serves_once_it_wakes),
		TEST(killing_the_target_fails_every_chain_and_later_call),
	};
	const struct CMUnitTest address_tests[] = {
		TEST(a_busy_endpoint_is_refused_and_its_client_carries_on),
		TEST(an_absent_target_is_refused),
		TEST(a_tcp_target_is_named_by_url_or_transport_id),
	};
	int failed = rig_run("connections", tests, NULL, NULL);

	failed += cmocka_run_group_tests(address_tests, NULL, NULL);
	return failed != 0;
}
