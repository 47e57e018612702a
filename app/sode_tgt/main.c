/* SPDX-License-Identifier: BSD-3-Clause */

/* SPDK's NVMe-oF target with the SODE bdev, and defaults that need no privileges. */

#include "app/sode_tgt/config.h"
#include "app/sode_tgt/heap.h"
#include "app/sode_tgt/pause.h"
#include "app/sode_tgt/refusal.h"
#include "app/sode_tgt/rest.h"
#include "sode_bdev/bdev_sode.h"
#include "sode_bdev/keys.h"
#include "spdk/bdev.h"
#include "spdk/cpuset.h"
#include "spdk/event.h"
#include "spdk/log.h"
#include "spdk/stdinc.h"
#include "util/dpdk/runtime_dir.h"
#include "util/error.h"
#include "util/extension.h"
#include "util/spdk/tls.h"

/* The heap beyond the config's RAM disks. What is not used costs no memory. */
#define BASE_HEAP_MIB 1024

/* SPDK's pools of I/Os and messages are sized for a large server, and are resident from the start.
 */
#define FEW_REACTORS 8
#define SMALL_BDEV_IO_POOL 32767
#define SMALL_MESSAGE_POOL 65535

#define EXIT_USAGE 2

enum {
	/* Clear of the numbers of SPDK's own options. */
	OPTION_HUGEPAGES = 0x1000,
	OPTION_EXTENSION,
};

static bool g_hugepages;
static const char *g_extensions[SODE_MAX_EXTENSIONS];
static int g_extension_count;

static int
parse_option(int option, char *value)
{
	if (option == OPTION_EXTENSION) {
		if (g_extension_count == SODE_MAX_EXTENSIONS) {
			fprintf(stderr, "sode_tgt: --extension can be given %d times at most\n",
				SODE_MAX_EXTENSIONS);
			return -EINVAL;
		}
		g_extensions[g_extension_count++] = value;
		return 0;
	}
	g_hugepages |= option == OPTION_HUGEPAGES;
	return option == OPTION_HUGEPAGES ? 0 : -EINVAL;
}

static void
usage(void)
{
	printf("     --hugepages           use SPDK's own defaults: hugepages, PCI devices and "
	       "core "
	       "locks\n");
	printf("     --extension <lib>     add a library's helpers and policies (repeatable)\n");
}

static void
started(void *unused)
{
	SPDK_NOTICELOG("sode_tgt is ready\n");
	sode_rest_allow();
}

static void
shut_down(void)
{
	sode_rest_forbid();
	/* Hugepages are resident anyway, and their files can outlive the process. */
	if (!g_hugepages) {
		sode_heap_abandon();
	}
	sode_bdev_drop_profiles();
	sode_stop_between_pauses();
}

/* A config's bdev_set_options comes later, and so prevails. */
static void
shrink_pools(struct spdk_app_opts *opts)
{
	struct spdk_cpuset reactors = {};
	struct spdk_bdev_opts bdev;

	if (opts->reactor_mask != NULL) {
		spdk_cpuset_parse(&reactors, opts->reactor_mask);
	}
	if (opts->lcore_map != NULL || spdk_cpuset_count(&reactors) > FEW_REACTORS) {
		return;
	}
	if (opts->msg_mempool_size == 0) {
		opts->msg_mempool_size = SMALL_MESSAGE_POOL;
	}
	spdk_bdev_get_opts(&bdev, sizeof(bdev));
	bdev.bdev_io_pool_size = SMALL_BDEV_IO_POOL;
	spdk_bdev_set_opts(&bdev);
}

static int
choose_memory(struct spdk_app_opts *opts, const struct sode_config *config)
{
	uint64_t ram_mib = config != NULL ? sode_config_ram_mib(config) : 0;
	uint64_t machine_mib = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20;

	if (ram_mib > machine_mib) {
		return sode_fail(-ENOMEM,
				 "the config's RAM disks take %" PRIu64
				 " MiB, but the machine has %" PRIu64,
				 ram_mib, machine_mib);
	}
	if (g_hugepages) {
		return 0;
	}
	shrink_pools(opts);
	opts->no_huge = true;
	opts->no_pci = true;
	opts->disable_cpumask_locks = true;
	if (opts->mem_size <= 0) {
		opts->mem_size = (int)((BASE_HEAP_MIB + ram_mib) & ~UINT64_C(1));
	}
	return 0;
}

static int
run(struct spdk_app_opts *opts, struct sode_config **config)
{
	const char *path = opts->json_config_file;
	int rc;

	if ((rc = sode_rest_configure()) != 0) {
		return rc;
	}
	for (int i = 0; i < g_extension_count; i++) {
		if ((rc = sode_extension_load(g_extensions[i])) != 0) {
			return rc;
		}
	}
	if (path != NULL) {
		if ((rc = sode_config_load(path, config)) != 0 ||
		    (rc = sode_config_prepare_endpoints(*config)) != 0) {
			return rc;
		}
		sode_refusal_watch(sode_config_calls(*config));
		opts->json_config_file = NULL;
		opts->json_data = (void *)sode_config_text(*config);
		opts->json_data_size = strlen(opts->json_data);
	}
	if ((rc = choose_memory(opts, *config)) != 0) {
		return rc;
	}
	if (opts->shm_id < 0) {
		sode_runtime_dir_skip();
	}
	rc = spdk_app_start(opts, started, NULL);
	/* SPDK's handlers would send a message to the thread that it now frees. */
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	spdk_app_fini();
	return rc != 0 ? sode_refusal_explain(rc, path) : 0;
}

int
main(int argc, char **argv)
{
	static const struct option options[] = {
		{"hugepages", no_argument, NULL, OPTION_HUGEPAGES},
		{"extension", required_argument, NULL, OPTION_EXTENSION},
		{},
	};
	struct sode_config *config = NULL;
	struct spdk_app_opts opts;
	int rc;

	sode_keys_reserve(SODE_MAX_KEYS);
	sode_tls_prepare();
	spdk_app_opts_init(&opts, sizeof(opts));
	opts.name = "sode_tgt";
	opts.shutdown_cb = shut_down;
	rc = spdk_app_parse_args(argc, argv, &opts, "", options, parse_option, usage);
	if (rc != SPDK_APP_PARSE_ARGS_SUCCESS) {
		return rc == SPDK_APP_PARSE_ARGS_HELP ? EXIT_SUCCESS : EXIT_USAGE;
	}
	rc = run(&opts, &config);
	if (rc != 0) {
		fprintf(stderr, "sode_tgt: %s\n", sode_last_error());
	}
	sode_config_free(config);
	return rc != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
