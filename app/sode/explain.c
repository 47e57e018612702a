/* SPDX-License-Identifier: BSD-3-Clause */

/* explain: which path an ordinary file would take, and why. */

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/fd/fiemap.h"
#include "client/fd/storage.h"
#include "ordinary.h"
#include "process.h"
#include "sode/fd.h"
#include "text.h"
#include "util/page_cache.h"

__attribute__((format(printf, 2, 3))) static void
show(const char *label, const char *format, ...)
{
	char text[2 * PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	printf("%s:%*s", label, 13 - (int)strlen(label), "");
	cli_put_text(stdout, text, strlen(text));
	putchar('\n');
}

static void
show_mount(int fd)
{
	FILE *mounts = fopen("/proc/self/mountinfo", "re");
	char *line = NULL, *rest;
	struct statx st;
	size_t size;

	if (mounts == NULL) {
		return;
	}
	if (statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &st) == 0) {
		while (getline(&line, &size, mounts) > 0) {
			if (strtoull(line, NULL, 10) == st.stx_mnt_id &&
			    (rest = strstr(line, " - ")) != NULL) {
				const char *type;

				rest += strlen(" - ");
				type = strsep(&rest, " ");
				show("file system", "%s, on %s", type, strsep(&rest, " ") ?: "");
			}
		}
	}
	free(line);
	fclose(mounts);
}

static void
show_layout(uint64_t extents, uint64_t hole_bytes)
{
	show("extents", "%" PRIu64, extents);
	show("holes", "%" PRIu64 " bytes", hole_bytes);
}

/* libsode stops at the first obstacle. What it has not looked at yet may save a second try. */
static void
show_host_path(const struct cli_args *args, const struct sode_fd_info *info, int fd, uint64_t size)
{
	struct sode_storage storage;
	struct sode_extent_map *map;

	show("path", "host");
	show("why", "%s", info->reason);
	if (sode_storage_inspect(fd, &storage) != 0) {
		return;
	}
	if (sode_fiemap_read(fd, 0, size, &map) != 0) {
		if (strstr(info->reason, sode_last_error()) == NULL) {
			show("also", "%s", sode_last_error());
		}
		return;
	}
	if (!args->text[OPT_TARGET]) {
		show("next", "start a target on the file system's disk, and name it with --target");
	}
	show_layout(map->count, sode_extent_map_hole_bytes(map));
	sode_extent_map_put(map);
}

static void
show_reads(const struct sode_fd_info *info, int fd, uint64_t size)
{
	enum sode_cache_probe probe = SODE_PROBE_CACHESTAT;
	double share;

	if (info->direct) {
		show("host reads", "direct");
		return;
	}
	share = size > 0 ? sode_page_cache_share(fd, 0, size, &probe) : 0;
	if (probe == SODE_PROBE_NONE) {
		show("host reads", "cached");
	} else {
		show("host reads", "cached, and %.0f%% of the file is in the page cache%s",
		     100 * share,
		     share > 0 && info->guard != SODE_FD_GUARD_NONE
			     ? ", which auto prefers to the device"
			     : "");
	}
}

static void
show_device_path(const struct sode_fd_info *info)
{
	static const char *const guards[] = {
		[SODE_FD_GUARD_LEASE] = "a kernel lease, until somebody opens the file for writing",
		[SODE_FD_GUARD_IMMUTABLE] = "the immutable attribute",
		[SODE_FD_GUARD_VOUCHED] = "your word, by --vouch",
	};

	show("path", "device");
	show("guard", "%s", guards[info->guard]);
	show_layout(info->extents, info->hole_bytes);
	show("partition", "at byte %" PRIu64 " of the namespace", info->partition_offset);
}

static int
explain(struct cli_session *session, const struct cli_args *args, int fd)
{
	struct sode_fd_info info = {.size = sizeof(info)};
	const char *path = args->operands[0];
	uint64_t size;
	int status;

	if ((status = cli_connect(session, args)) ||
	    (status = cli_ordinary_adopt(session, args, fd, path)) ||
	    (status = cli_check(sode_fd_get_info(session->file, &info)))) {
		return status;
	}
	size = sode_file_size(session->file);
	show("file", "%s, of %" PRIu64 " bytes", path, size);
	show_mount(fd);
	if (info.guard != SODE_FD_GUARD_NONE) {
		show_device_path(&info);
	} else {
		show_host_path(args, &info, fd, size);
	}
	show_reads(&info, fd, size);
	return 0;
}

int
cli_explain(const struct cli_args *args)
{
	struct cli_session session = {};
	int fd, status = cli_open_regular(args->operands[0], &fd);

	if (status != 0) {
		return status;
	}
	status = cli_close(&session, explain(&session, args, fd));
	close(fd);
	return status;
}
