/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A client for the Python tests to direct, stop and kill. It reads one command a line, as
 * "NAME [ARGUMENT]", and answers each with a line "STATUS TEXT".
 */

#include "spdk/stdinc.h"
#include "spdk/util.h"

#include "programs/churn.h"
#include "sode/scan.h"
#include "support/model.h"

#define DEPTH 32
/* A queue has buffers for only a few large chains. Together these have one for every slot. */
#define LARGE_QUEUES 32
#define LARGE_DEPTH 4

static struct sode_connect_opts g_opts = {.size = sizeof(g_opts)};
static struct sode_conn *g_conn;
static struct sode_volume *g_volume;
static struct walk_world g_world = {.file_count = 1};
/* The answer's text, if it is not the library's message. */
static char g_text[4096];

/* How long the next connection tries to reconnect, in milliseconds. */
static int
do_patience(const char *ms)
{
	g_opts.reconnect_ms = strtoul(ms, NULL, 10);
	g_opts.flags = g_opts.reconnect_ms == 0 ? SODE_CONNECT_ONCE : 0;
	return 0;
}

static int
do_connect(const char *target)
{
	return sode_connect(target, &g_opts, &g_conn);
}

static int
do_reconnects(const char *unused)
{
	struct sode_conn_info info = {.size = sizeof(info)};
	int rc = sode_conn_get_info(g_conn, &info);

	snprintf(g_text, sizeof(g_text), "%" PRIu64, info.reconnects);
	return rc;
}

static int
do_wire(const char *unused)
{
	struct sode_conn_info info = {.size = sizeof(info)};
	int rc = sode_conn_get_info(g_conn, &info);

	snprintf(g_text, sizeof(g_text), "%u", info.wire_version);
	return rc;
}

static int
do_format(const char *unused)
{
	return sode_format(g_conn, NULL);
}

/* "read-only", or nothing. */
static int
do_mount(const char *mode)
{
	struct sode_mount_opts opts = {sizeof(opts), mode[0] ? SODE_MOUNT_READ_ONLY : 0};

	return sode_mount(g_conn, &opts, &g_volume);
}

static int
do_unmount(const char *unused)
{
	struct sode_volume *volume = g_volume;

	sode_close(g_world.files[0]);
	g_world.files[0] = NULL;
	g_volume = NULL;
	return volume ? sode_unmount(volume) : 0;
}

/* Opens the one file, and expects it to hold this seed's bytes. */
static int
do_open(const char *seed)
{
	free(g_world.bytes[0]);
	g_world.bytes[0] = random_bytes(strtoul(seed, NULL, 10), WALK_FILE_SIZE);
	return g_world.files[0] ? 0 : sode_open(g_volume, "walk", SODE_OPEN_CREATE, g_world.files);
}

/* Fills the file with this seed's bytes. */
static int
do_overwrite(const char *seed)
{
	ssize_t rc = do_open(seed);

	rc = rc ?: sode_pwrite(g_world.files[0], g_world.bytes[0], WALK_FILE_SIZE, 0);
	return rc < 0 ? rc : 0;
}

/* The same, durably. */
static int
do_write(const char *seed)
{
	return do_overwrite(seed) ?: sode_sync(g_world.files[0]);
}

static int
do_truncate(const char *unused)
{
	return sode_truncate(g_world.files[0], 0) ?: sode_sync(g_world.files[0]);
}

static int
do_delete(const char *unused)
{
	return sode_delete(g_volume, "walk");
}

static int
load_program(void)
{
	return g_world.program
		       ? 0
		       : sode_program_load_file(g_conn, beside_executable("programs/walk.o"), NULL,
						&g_world.program);
}

/* A chain's status, or -EBADMSG if it succeeded with the wrong bytes. */
static int
judge(const struct walk *walk, int status)
{
	const char *mismatch = walk_mismatch(walk, status);

	if (mismatch != NULL && g_text[0] == '\0') {
		snprintf(g_text, sizeof(g_text), "%s", mismatch);
	}
	return status ?: mismatch ? -EBADMSG : 0;
}

/* Checks one chain of six hops, with this placement or the bdev's. Answers its device hops. */
static int
do_chain(const char *placement)
{
	struct walk_shape shape = walk_simple_shape(1);
	struct walk *walk;
	int rc = load_program();

	if (rc != 0) {
		return rc;
	}
	walk = walk_create(&g_world, &shape, placement[0] ? placement : NULL);
	rc = judge(walk, sode_run(&walk->request));
	if (rc == 0) {
		snprintf(g_text, sizeof(g_text), "%u", walk->request.device_hops);
	}
	walk_free(walk);
	return rc;
}

static struct sode_queue *g_queue;
static uint64_t g_chains_left;
static int g_first_error;

static void
chain_done(struct sode_request *request, int status, void *walk)
{
	g_first_error = g_first_error ?: judge(walk, status);
	if (g_first_error == 0 && g_chains_left > 0) {
		g_chains_left--;
		g_first_error = sode_submit(g_queue, request, chain_done, walk);
	}
}

/* Checks this many more chains than fit in flight, of every shape and placement. */
static int
do_load(const char *count)
{
	static const char *const placements[] = {"device", "host", "idle", "auto"};
	struct walk *walks[DEPTH];
	int rc = load_program() ?: sode_queue_create(g_conn, NULL, &g_queue);

	if (rc != 0) {
		return rc;
	}
	g_chains_left = strtoull(count, NULL, 10);
	g_first_error = 0;
	for (int i = 0; i < DEPTH; i++) {
		struct walk_shape shape = walk_random_shape(i, 1);

		walks[i] = walk_create(&g_world, &shape, placements[i % 4]);
		rc = rc ?: sode_submit(g_queue, &walks[i]->request, chain_done, walks[i]);
	}
	while (sode_wait(g_queue) > 0) {
	}
	sode_queue_destroy(g_queue);
	for (int i = 0; i < DEPTH; i++) {
		walk_free(walks[i]);
	}
	return rc ?: g_first_error;
}

/* Checks as many chains at once as the target has slots, each of the largest size. */
static int
do_largest(const char *unused)
{
	struct walk_shape shape = {
		.params.hops = 1,
		.length = SODE_MAX_TRAIL - sizeof(struct sode_trail_entry),
		.input_len = SODE_MAX_SCRATCH,
		.result_len = SODE_MAX_SCRATCH,
		.data_size = SODE_MAX_DATA,
		.trail_size = SODE_MAX_TRAIL,
	};
	struct sode_queue_opts opts = {.size = sizeof(opts), .depth = LARGE_DEPTH};
	struct sode_queue *queues[LARGE_QUEUES] = {0};
	struct walk *walks[LARGE_QUEUES * LARGE_DEPTH];
	size_t pending = 0;
	int rc = load_program();

	g_chains_left = 0;
	g_first_error = 0;
	for (size_t i = 0; i < SPDK_COUNTOF(queues); i++) {
		rc = rc ?: sode_queue_create(g_conn, &opts, &queues[i]);
	}
	for (size_t i = 0; i < SPDK_COUNTOF(walks); i++) {
		shape.params.seed = i;
		walks[i] = walk_create(&g_world, &shape, "device");
	}
	for (size_t i = 0; i < SPDK_COUNTOF(walks); i++) {
		rc = rc
			     ?: sode_submit(queues[i % LARGE_QUEUES], &walks[i]->request,
					    chain_done, walks[i]);
		pending += rc == 0;
	}
	for (size_t i = 0; pending > 0; i++) {
		pending -= sode_poll(queues[i % LARGE_QUEUES]);
	}
	for (size_t i = 0; i < SPDK_COUNTOF(queues); i++) {
		sode_queue_destroy(queues[i]);
	}
	for (size_t i = 0; i < SPDK_COUNTOF(walks); i++) {
		walk_free(walks[i]);
	}
	return rc ?: g_first_error;
}

/* Appends to the file with a scan of one chunk on this side, and reads that back. */
static int
do_append(const char *placement)
{
	static uint8_t expected[100000], found[sizeof(expected)];
	const struct churn_params params = {.body = sizeof(expected) -
						    sizeof(struct churn_receipt)};
	struct sode_scan scan = {.size = sizeof(scan),
				 .file = g_world.files[0],
				 .flags = SODE_SCAN_WRITE | SODE_SCAN_APPEND,
				 .length = 999,
				 .input = g_world.bytes[0],
				 .params = &params,
				 .params_len = sizeof(params),
				 .placement = placement};
	ssize_t rc = sode_load_lambda(g_conn, beside_executable("programs/churn.o"), &scan.program)
			     ?: sode_scan(&scan)
			     ?: sode_pread(scan.file, found, sizeof(found), scan.written_at);

	sode_program_free(scan.program);
	memset(expected, 0, sizeof(expected));
	churn_chunk(expected, scan.input, (struct churn_receipt){.length = scan.length, .last = 1},
		    &params);
	return rc < 0 ? rc : memcmp(found, expected, sizeof(found)) != 0 ? -EBADMSG : 0;
}

static void
ignore_signal(int sig)
{
}

/* Answers this thread's CPUs, and what it does with each signal. */
static int
do_describe(const char *unused)
{
	FILE *out = fmemopen(g_text, sizeof(g_text), "w");
	sigset_t blocked;
	cpu_set_t cpus;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &cpus)) {
			fprintf(out, "cpu%d ", cpu);
		}
	}
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	for (int sig = 1; sig < NSIG; sig++) {
		struct sigaction action = {0};

		sigaction(sig, NULL, &action);
		fprintf(out, "%d:%p:%d ", sig, (void *)action.sa_handler,
			sigismember(&blocked, sig));
	}
	return fclose(out);
}

static int
obey(const char *name, const char *argument)
{
	static const struct {
		const char *name;
		int (*run)(const char *argument);
	} commands[] = {
		{"connect", do_connect},
		{"format", do_format},
		{"mount", do_mount},
		{"unmount", do_unmount},
		{"open", do_open},
		{"write", do_write},
		{"delete", do_delete},
		{"truncate", do_truncate},
		{"chain", do_chain},
		{"load", do_load},
		{"largest", do_largest},
		{"describe", do_describe},
		{"patience", do_patience},
		{"overwrite", do_overwrite},
		{"reconnects", do_reconnects},
		{"append", do_append},
		{"wire", do_wire},
	};

	for (size_t i = 0; i < SPDK_COUNTOF(commands); i++) {
		if (strcmp(name, commands[i].name) == 0) {
			return commands[i].run(argument);
		}
	}
	abort();
}

int
main(void)
{
	char line[PATH_MAX];

	/* So that "describe" has handlers to keep, as well as defaults. */
	signal(SIGINT, ignore_signal);
	signal(SIGUSR1, ignore_signal);
	while (fgets(line, sizeof(line), stdin) != NULL) {
		char *rest = line, *name = strsep(&rest, " \n"), *argument = strsep(&rest, "\n");
		int rc;

		g_text[0] = '\0';
		rc = obey(name, argument ?: "");
		printf("%d %s\n", rc, rc != 0 && g_text[0] == '\0' ? sode_last_error() : g_text);
		fflush(stdout);
	}
	do_unmount("");
	sode_program_free(g_world.program);
	sode_disconnect(g_conn);
	free(g_world.bytes[0]);
	return 0;
}
