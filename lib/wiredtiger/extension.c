/* SPDX-License-Identifier: BSD-3-Clause */

/* The extension's start and end, and the calls that an application makes of it. */

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "sode/wiredtiger.h"
#include "wiredtiger/cursor.h"
#include "wiredtiger/local.h"
#include "wiredtiger/options.h"

SODE_EMBED_PROGRAM(wiredtiger_search);

static const char *const g_counter_names[SODE_WT_COUNTERS] = {
	[SODE_WT_LOOKUPS] = "lookups",
	[SODE_WT_CHAINS] = "chains",
	[SODE_WT_ROUND_TRIPS] = "round-trips",
	[SODE_WT_PREFETCHED_BLOCKS] = "prefetched-blocks",
	[SODE_WT_SERVED_READS] = "served-reads",
	[SODE_WT_PLAIN_READS] = "plain-reads",
	[SODE_WT_HOPS] = "hops",
	[SODE_WT_DEVICE_HOPS] = "device-hops",
	[SODE_WT_CHAIN_NS] = "chain-ns",
	[SODE_WT_LAG_NS] = "lag-ns",
	[SODE_WT_NO_GAIN] = "plain.no-gain",
	[SODE_WT_NO_PROGRAM] = "plain.no-program",
	[SODE_WT_NO_KEY] = "plain.no-key",
	[SODE_WT_NOT_ON_DEVICE] = "plain.not-on-device",
	[SODE_WT_OVERWRITTEN] = "fallback.overwritten",
	[SODE_WT_OVERFLOW_KEYS] = "fallback.overflow-key",
	[SODE_WT_COMPRESSED_PAGES] = "fallback.compressed-page",
	[SODE_WT_LARGE_PAGES] = "fallback.large-page",
	[SODE_WT_UNKNOWN_FORMAT] = "fallback.unknown-format",
	[SODE_WT_CHAIN_FAILED] = "fallback.chain-failed",
};

static pthread_mutex_t g_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, sode_wt_fs) g_file_systems;

static struct sode_wt_fs *
find(WT_CONNECTION *connection)
{
	struct sode_wt_fs *fs;

	pthread_mutex_lock(&g_mutex);
	LIST_FOREACH(fs, &g_file_systems, link) {
		if (fs->connection == connection) {
			break;
		}
	}
	pthread_mutex_unlock(&g_mutex);
	return fs;
}

static int
destroy(struct sode_wt_fs *fs, WT_SESSION *session)
{
	int rc;

	sode_loader_free(fs->loader);
	rc = sode_wt_check(fs, session, sode_store_put(fs->store));
	sode_wt_local_free(fs->local);
	free(fs);
	return rc;
}

/* WiredTiger leaks the buffer of a message that is printed as late as terminate(). */
static int
report_and_close(WT_CONNECTION *connection, const char *config)
{
	struct sode_wt_fs *fs = find(connection);

	for (int i = 0; i < SODE_WT_COUNTERS; i++) {
		fs->api->msg_printf(fs->api, NULL, "sode.%s: %" PRIu64, g_counter_names[i],
				    (uint64_t)fs->counters[i]);
	}
	return fs->close(connection, config);
}

static int
terminate(WT_FILE_SYSTEM *iface, WT_SESSION *session)
{
	struct sode_wt_fs *fs = (struct sode_wt_fs *)iface;

	pthread_mutex_lock(&g_mutex);
	LIST_REMOVE(fs, link);
	pthread_mutex_unlock(&g_mutex);
	return destroy(fs, session);
}

static int
attach(struct sode_wt_fs *fs, const struct sode_wt_start *start)
{
	const char *cause;
	int rc = start->files ? sode_store_get_files(start->target, &fs->store, &cause)
			      : sode_store_get(start->target, start->read_only, &fs->store, &cause);

	if (rc != 0) {
		fs->api->err_printf(fs->api, NULL, "sode: %s", cause);
		return -rc;
	}
	if (!start->files) {
		sode_wt_fs_init(fs);
		return 0;
	}
	if ((rc = sode_wt_local_init(fs, start->sync_log)) == 0 && fs->store->absent != NULL) {
		sode_wt_notice(fs, NULL, "the database", fs->store->absent);
	}
	return rc;
}

static int
configure(struct sode_wt_fs *fs, WT_CONFIG_ARG *config)
{
	struct sode_wt_start start = {.sync_log = true};
	WT_CONFIG_PARSER *parser = NULL;
	const char *fault;
	int rc;

	if ((rc = fs->api->config_parser_open_arg(fs->api, NULL, config, &parser)) != 0 ||
	    (rc = sode_wt_parse(fs->api, parser, &fs->settings, &start)) != 0) {
		return rc;
	}
	if ((fault = sode_wt_check_start(&start)) != NULL) {
		fs->api->err_printf(fs->api, NULL, "sode: %s", fault);
		return EINVAL;
	}
	if ((rc = attach(fs, &start)) != 0) {
		return rc;
	}
	fs->report = start.report;
	fs->loader = sode_loader_create(fs->store->conn, "wiredtiger_search.o",
					wiredtiger_search_start, wiredtiger_search_end);
	return fs->loader != NULL ? 0 : ENOMEM;
}

/* WiredTiger's structs differ between releases, so with another nothing of it can be called. */
static bool
is_our_release(void)
{
	int major, minor, patch;
	const char *running = wiredtiger_version(&major, &minor, &patch);

	if (major != WIREDTIGER_VERSION_MAJOR || minor != WIREDTIGER_VERSION_MINOR) {
		warnx("libsode_wiredtiger was built for %s, not %s: build it with WIREDTIGER_DIR",
		      WIREDTIGER_VERSION_STRING, running);
		return false;
	}
	return true;
}

int
sode_wiredtiger_init(WT_CONNECTION *connection, WT_CONFIG_ARG *config)
{
	struct sode_wt_fs *fs;
	int rc;

	if (!is_our_release()) {
		return ENOTSUP;
	}
	if ((fs = calloc(1, sizeof(*fs))) == NULL) {
		return ENOMEM;
	}
	fs->iface.terminate = terminate;
	fs->connection = connection;
	fs->api = connection->get_extension_api(connection);
	fs->settings.mode = SODE_PUSHDOWN_AUTO;
	if ((rc = configure(fs, config)) != 0 ||
	    (rc = connection->set_file_system(connection, &fs->iface, NULL)) != 0) {
		destroy(fs, NULL);
		return rc;
	}
	sode_wt_watch(connection);
	if (fs->report) {
		fs->close = connection->close;
		connection->close = report_and_close;
	}
	pthread_mutex_lock(&g_mutex);
	LIST_INSERT_HEAD(&g_file_systems, fs, link);
	pthread_mutex_unlock(&g_mutex);
	return 0;
}

int
wiredtiger_extension_init(WT_CONNECTION *connection, WT_CONFIG_ARG *config)
{
	return sode_wiredtiger_init(connection, config);
}

int
sode_wiredtiger_reconfigure(WT_CONNECTION *connection, const char *config)
{
	struct sode_wt_fs *fs = find(connection);
	WT_CONFIG_PARSER *parser;
	int rc;

	if (fs == NULL || config == NULL) {
		return EINVAL;
	}
	rc = fs->api->config_parser_open(fs->api, NULL, config, strlen(config), &parser);
	return rc != 0 ? rc : sode_wt_parse(fs->api, parser, &fs->settings, NULL);
}

int
sode_wiredtiger_get_counter(WT_CONNECTION *connection, const char *name, uint64_t *value)
{
	struct sode_wt_fs *fs = find(connection);

	for (int i = 0; fs != NULL && i < SODE_WT_COUNTERS; i++) {
		if (strcmp(name, g_counter_names[i]) == 0) {
			*value = fs->counters[i];
			return 0;
		}
	}
	return fs != NULL ? ENOENT : EINVAL;
}
