/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * `clerk TARGET` makes the calls on a volume that clerk.py sends it. A command is a line of words,
 * and for `write` then the bytes. A reply is "STATUS NANOSECONDS HEAP_BYTES LENGTH", and then that
 * many bytes: the output, or the message of a failure.
 */

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sode/sode.h"
#include "util/monotonic.h"

#define HANDLES 16
#define WORDS 6

static struct sode_conn *g_conn;
static struct sode_volume *g_volume;
static struct sode_file *g_files[HANDLES];
static struct sode_program *g_program;
static const char *g_words[WORDS];
static FILE *g_out;

static uint64_t
number(int word)
{
	return strtoull(g_words[word], NULL, 10);
}

static struct sode_file **
handle(void)
{
	return &g_files[number(1) % HANDLES];
}

static int
is(const char *command)
{
	return strcmp(g_words[0], command) == 0;
}

static int
list_file(const char *name, uint64_t size, void *arg)
{
	fprintf(g_out, "%s %" PRIu64 "\n", name, size);
	return 0;
}

static int
dump_file(const char *name, uint64_t size, void *arg)
{
	struct sode_file *file = NULL;
	char *bytes = malloc(size + 1);
	ssize_t got = sode_open(g_volume, name, 0, &file) ?: sode_pread(file, bytes, size + 1, 0);

	if (got >= 0) {
		list_file(name, got, NULL);
		fwrite(bytes, 1, got, g_out);
	}
	sode_close(file);
	free(bytes);
	return got < 0 ? (int)got : (uint64_t)got != size;
}

static int
write_file(void)
{
	size_t len = number(3);
	char *bytes = malloc(len + 1);
	ssize_t rc = fread(bytes, 1, len, stdin) == len
			     ? sode_pwrite(*handle(), bytes, len, number(2))
			     : -EPIPE;

	free(bytes);
	return rc < 0 ? (int)rc : 0;
}

static int
print_info(void)
{
	struct sode_volume_info info = {.size = sizeof(info)};
	int rc = sode_volume_get_info(g_volume, &info);

	fprintf(g_out, "%" PRIu64, info.capacity - info.available);
	return rc;
}

/* `each VERB COUNT`, on the files dir/0 and so on. `touch` is `create` without the data. */
static int
each_file(void)
{
	const char *verb = g_words[1];
	int rc = 0;

	for (uint64_t i = 0; i < number(2) && rc == 0; i++) {
		struct sode_file *file = NULL;
		char name[64], other[64];

		snprintf(name, sizeof(name), "dir/%" PRIu64, i);
		snprintf(other, sizeof(other), "new/%" PRIu64, i);
		if (strcmp(verb, "rename") == 0) {
			rc = sode_rename(g_volume, name, other);
		} else if (strcmp(verb, "delete") == 0) {
			rc = sode_delete(g_volume, name);
		} else if ((rc = sode_open(g_volume, name, SODE_OPEN_CREATE, &file)) == 0) {
			if (strcmp(verb, "create") == 0) {
				rc = sode_pwrite(file, &i, sizeof(i), 0) < 0 ? -EIO
									     : sode_sync(file);
			}
			sode_close(file);
		}
	}
	return rc;
}

/*
 * `weave COUNT SYNC` appends a page to the files 0 and 1 in turn, so that each is an extent of its
 * own. With SYNC it also reads each back and syncs it. A page starts with the offset of the one
 * before it, and its own number.
 */
static int
weave(void)
{
	uint64_t page[512] = {0}, back = 0;
	int rc = 0;

	for (uint64_t i = 0; i < 2 * number(1) && rc == 0; i++) {
		struct sode_file *file = g_files[i % 2];
		uint64_t size = sode_file_size(file);

		page[0] = size - sizeof(page);
		page[1] = size / sizeof(page);
		rc = sode_pwrite(file, page, sizeof(page), size) < 0 ? -EIO : 0;
		if (rc == 0 && number(2)) {
			sode_pread(file, &back, sizeof(back), size);
			rc = back == page[0] ? sode_sync(file) : -EIO;
		}
	}
	return rc;
}

/* `chain HANDLE PLACEMENT` runs back.bpf.c over a woven file. */
static int
chain(void)
{
	uint64_t sum = 0;
	struct sode_request request = {
		.size = sizeof(request),
		.program = g_program,
		.files = handle(),
		.offset = sode_file_size(*handle()) - 4096,
		.length = 16,
		.result = &sum,
		.result_len = sizeof(sum),
		.max_hops = 1 << 24,
		.timeout_ms = 60000,
		.placement = g_words[2],
	};
	int rc = sode_run(&request);

	fprintf(g_out, "%" PRIu64 " %u %u", sum, request.hops, request.device_hops);
	return rc;
}

static int
unmount(void)
{
	struct sode_volume *volume = g_volume;

	for (int i = 0; i < HANDLES; i++) {
		sode_close(g_files[i]);
		g_files[i] = NULL;
	}
	g_volume = NULL;
	return sode_unmount(volume);
}

static int
obey(void)
{
	struct sode_format_opts format = {sizeof(format), number(1), SODE_FORMAT_FORCE};
	struct sode_mount_opts mount = {sizeof(mount), number(1)};

	if (is("close")) {
		sode_close(*handle());
		*handle() = NULL;
		return 0;
	}
	return is("format")	? sode_format(g_conn, &format)
	       : is("fsck")	? sode_fsck(g_conn, NULL, NULL)
	       : is("mount")	? sode_mount(g_conn, &mount, &g_volume)
	       : is("unmount")	? unmount()
	       : is("open")	? sode_open(g_volume, g_words[2], SODE_OPEN_CREATE, handle())
	       : is("write")	? write_file()
	       : is("truncate") ? sode_truncate(*handle(), number(2))
	       : is("sync")	? sode_sync(*handle())
	       : is("rename")	? sode_rename(g_volume, g_words[1], g_words[2])
	       : is("move")	? sode_rename_prefix(g_volume, g_words[1], g_words[2])
	       : is("link")	? sode_hard_link(g_volume, g_words[1], g_words[2])
	       : is("delete")	? sode_delete(g_volume, g_words[1])
	       : is("list")	? sode_list(g_volume, list_file, NULL)
	       : is("dump")	? sode_list(g_volume, dump_file, NULL)
	       : is("used")	? print_info()
	       : is("each")	? each_file()
	       : is("weave")	? weave()
	       : is("load")	? sode_program_load_file(g_conn, g_words[1], NULL, &g_program)
	       : is("chain")	? chain()
				: -ENOSYS;
}

static void
serve(char *line)
{
	uint64_t start, end;
	struct mallinfo2 heap;
	char *output;
	size_t len;
	int rc;

	for (int i = 0; i < WORDS; i++) {
		g_words[i] = strsep(&line, " \n") ?: "";
	}
	g_out = open_memstream(&output, &len);
	start = sode_monotonic_ns();
	rc = obey();
	end = sode_monotonic_ns();
	if (rc != 0) {
		fputs(sode_last_error(), g_out);
	}
	fclose(g_out);
	heap = mallinfo2();
	printf("%d %" PRIu64 " %zu %zu\n", rc, end - start, heap.uordblks + heap.hblkhd, len);
	fwrite(output, 1, len, stdout);
	fflush(stdout);
	free(output);
}

int
main(int argc, char **argv)
{
	char line[4 * SODE_MAX_NAME];

	if (argc != 2 || sode_connect(argv[1], NULL, &g_conn) != 0) {
		fprintf(stderr, "clerk: %s\n", sode_last_error());
		return 1;
	}
	while (fgets(line, sizeof(line), stdin) != NULL) {
		serve(line);
	}
	unmount();
	sode_program_free(g_program);
	sode_disconnect(g_conn);
	return 0;
}
