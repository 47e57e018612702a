/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * It reads one command a line, and answers each as test/peer.py expects:
 *
 *   join NSID TARGET   connects and mounts, after formatting if it is the first time
 *   work SEED          does a round of everything, and answers its counts as JSON
 *   leave              unmounts, checks the volume and disconnects
 *   memory             answers as the target's sode_get_memory does
 */

#include "soak.h"
#include "util/dpdk/memory.h"

#define BATCHES 16
#define CHANGES_PER_BATCH 3
#define BATCHES_PER_REPLACEMENT 4
/* Small, so that files have many extents. */
#define CLUSTER_SIZE 4096

struct soak g_soak;

static void
join(char *arguments)
{
	struct sode_format_opts format = {.size = sizeof(format), .cluster_size = CLUSTER_SIZE};
	struct sode_connect_opts opts = {.size = sizeof(opts)};
	static bool formatted;

	opts.nsid = strtoul(strsep(&arguments, " "), NULL, 10);
	EXPECT(sode_connect(arguments, &opts, &g_soak.conn) == 0);
	EXPECT(formatted || sode_format(g_soak.conn, &format) == 0);
	formatted = true;
	EXPECT(sode_mount(g_soak.conn, NULL, &g_soak.volume) == 0);
	files_check();
	chains_open();
	puts("0 joined");
}

static void
leave(void)
{
	chains_close();
	EXPECT(sode_unmount(g_soak.volume) == 0);
	EXPECT(sode_fsck(g_soak.conn, NULL, NULL) == 0);
	sode_disconnect(g_soak.conn);
	puts("0 left");
}

static void
change_files(void)
{
	for (int i = 0; i < CHANGES_PER_BATCH; i++) {
		files_change();
	}
}

static void
work(uint64_t seed)
{
	g_soak = (struct soak){.conn = g_soak.conn, .volume = g_soak.volume, .seed = seed};
	for (int i = 0; i < BATCHES; i++) {
		if (i % BATCHES_PER_REPLACEMENT == 0) {
			chains_replace_a_file();
		}
		chains_run(change_files);
	}
	chains_try_a_program();
	files_check();
	printf("0 {\"file operations\": %" PRIu64 ", \"syncs\": %" PRIu64 ", \"renames\": %" PRIu64
	       ", \"chains\": %" PRIu64 ", \"parallel chains\": %" PRIu64
	       ", \"new programs\": %" PRIu64 ", \"new maps\": %" PRIu64 "}\n",
	       g_soak.file_operations, g_soak.syncs, g_soak.renames, g_soak.chains,
	       g_soak.parallel_chains, g_soak.programs, g_soak.maps);
}

static void
print_memory(void)
{
	struct sode_memory memory = sode_memory_now();

	printf("0 {\"heap_used\": %" PRIu64 ", \"malloc_used\": %" PRIu64 "}\n", memory.heap_used,
	       memory.malloc_used);
}

int
main(void)
{
	char line[PATH_MAX];

	while (fgets(line, sizeof(line), stdin) != NULL) {
		char *rest = line, *name = strsep(&rest, " \n"), *arguments = strsep(&rest, "\n");

		if (strcmp(name, "join") == 0) {
			join(arguments);
		} else if (strcmp(name, "work") == 0) {
			work(strtoull(arguments, NULL, 10));
		} else if (strcmp(name, "leave") == 0) {
			leave();
		} else {
			print_memory();
		}
		fflush(stdout);
	}
	return 0;
}
