/* SPDX-License-Identifier: BSD-3-Clause */

/* zone report, append, get, finish and reset. */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "copy.h"
#include "local.h"
#include "process.h"
#include "session.h"
#include "sode/zone.h"

static const char *const g_states[16] = {
	[SODE_ZONE_EMPTY] = "empty",
	[SODE_ZONE_IMPLICITLY_OPEN] = "open",
	[SODE_ZONE_EXPLICITLY_OPEN] = "explicitly-open",
	[SODE_ZONE_CLOSED] = "closed",
	[SODE_ZONE_READ_ONLY] = "read-only",
	[SODE_ZONE_FULL] = "full",
	[SODE_ZONE_OFFLINE] = "offline",
};

static int
print_zone(const struct sode_zone_info *info, void *arg)
{
	bool *has_heading = arg;

	if (!*has_heading) {
		printf("zone\tstart\tcapacity\twritten\tstate\n");
		*has_heading = true;
	}
	printf("%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%s\n", info->zone, info->start,
	       info->capacity, info->written, g_states[info->state % 16] ?: "unknown");
	return cli_interrupted();
}

int
cli_zone_report(const struct cli_args *args)
{
	struct sode_zone_info info = {.size = sizeof(info)};
	struct cli_session session = {};
	bool has_heading = false;
	uint64_t zone = 0;
	int status = args->operand_count > 0 ? cli_parse_zone(args->operands[0], &zone) : 0;

	if (status != 0 || (status = cli_connect(&session, args)) != 0) {
		return cli_close(&session, status);
	}
	if (args->operand_count == 0) {
		status = cli_check(sode_zone_report(session.conn, 0, print_zone, &has_heading));
	} else if ((status = cli_check(sode_zone_get_info(session.conn, zone, &info))) == 0) {
		print_zone(&info, &has_heading);
	}
	return cli_close(&session, status);
}

/* A local file's bytes, in whole pages that end with zeros. */
struct mapping {
	char *bytes;
	size_t len;
	size_t size;
};

/* A pipe's length is known only at its end. Reading stops once that is past `limit`. */
static int
map_local(const char *path, int fd, size_t limit, struct mapping *mapping)
{
	struct stat st;
	ssize_t got = 1;

	if (fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && st.st_size > 0 &&
	    lseek(fd, 0, SEEK_CUR) == 0) {
		mapping->len = mapping->size = st.st_size;
		mapping->bytes = mmap(NULL, mapping->size, PROT_READ, MAP_PRIVATE, fd, 0);
		return mapping->bytes == MAP_FAILED ? cli_fail_errno(path) : 0;
	}
	mapping->size = limit + 1;
	mapping->bytes = mmap(NULL, mapping->size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (mapping->bytes == MAP_FAILED) {
		return cli_fail_errno(path);
	}
	for (; got > 0 && mapping->len < mapping->size; mapping->len += got) {
		got = read(fd, mapping->bytes + mapping->len, mapping->size - mapping->len);
		if (got < 0) {
			return cli_fail_errno(path);
		}
	}
	return 0;
}

/* One append, so that all of it goes in or none. */
static int
append(struct cli_session *session, uint64_t zone, const char *path, int fd)
{
	struct sode_conn_info conn = {.size = sizeof(conn)};
	struct sode_zone_info info = {.size = sizeof(info)};
	struct mapping mapping = {.bytes = MAP_FAILED};
	uint64_t offset, len;
	int status;

	if ((status = cli_check(sode_conn_get_info(session->conn, &conn))) ||
	    (status = cli_check(sode_zone_get_info(session->conn, zone, &info)))) {
		return status;
	}
	status = map_local(path, fd, info.capacity, &mapping);
	len = (mapping.len + conn.block_size - 1) / conn.block_size * conn.block_size;
	if (status == 0 && len > info.capacity) {
		status = cli_fail("%s: larger than zone %" PRIu64 ", which can hold %" PRIu64
				  " bytes",
				  path, zone, info.capacity);
	}
	if (status == 0 && !cli_interrupted() &&
	    !(status = cli_check(
		      sode_zone_append(session->conn, zone, mapping.bytes, len, &offset))) &&
	    !(status = cli_check(sode_sync(session->file)))) {
		if (len > mapping.len) {
			cli_say("%s: padded with %" PRIu64 " zeros, to a whole block", path,
				len - mapping.len);
		}
		printf("%" PRIu64 "\t%" PRIu64 "\n", offset, len);
	}
	if (mapping.bytes != MAP_FAILED) {
		munmap(mapping.bytes, mapping.size);
	}
	return status;
}

int
cli_zone_append(const struct cli_args *args)
{
	const char *path = args->operands[1];
	struct cli_session session = {};
	uint64_t zone;
	int fd, status = cli_parse_zone(args->operands[0], &zone);

	if (status != 0 || (status = cli_open_input(path, &fd)) != 0) {
		return status;
	}
	if ((status = cli_connect(&session, args)) == 0 &&
	    (status = cli_open_zone(&session, args->operands[0])) == 0) {
		status = append(&session, zone, path, fd);
	}
	close(fd);
	return cli_close(&session, status);
}

int
cli_zone_get(const struct cli_args *args)
{
	struct cli_session session = {};
	int status;

	if ((status = cli_connect(&session, args)) == 0 &&
	    (status = cli_open_zone(&session, args->operands[0])) == 0) {
		status = cli_copy_from_file(session.file, args->operands[1]);
	}
	return cli_close(&session, status);
}

static int
parse_zone_or_all(const char *text, uint64_t *zone)
{
	*zone = SODE_ALL_ZONES;
	return strcmp(text, "all") == 0 ? 0 : cli_parse_zone(text, zone);
}

static int
change_each(const struct cli_args *args, int (*change)(struct sode_conn *conn, uint64_t zone))
{
	struct cli_session session = {};
	uint64_t zone;
	int status = 0;

	for (int i = 0; i < args->operand_count && status == 0; i++) {
		status = parse_zone_or_all(args->operands[i], &zone);
	}
	status = status ?: cli_connect(&session, args);
	for (int i = 0; session.conn && i < args->operand_count && !cli_interrupted(); i++) {
		parse_zone_or_all(args->operands[i], &zone);
		status = cli_check(change(session.conn, zone)) ?: status;
	}
	return cli_close(&session, status);
}

int
cli_zone_finish(const struct cli_args *args)
{
	return change_each(args, sode_zone_finish);
}

int
cli_zone_reset(const struct cli_args *args)
{
	return change_each(args, sode_zone_reset);
}
