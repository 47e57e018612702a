/* SPDX-License-Identifier: BSD-3-Clause */

#include "fuzz.h"

#include <limits.h>
#include <stdio.h>
#include <sys/param.h>

#include "sode/sode.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len);

static unsigned long g_accepted;

void
fuzz_fail(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: %s is false. The last error: %s\n", file, line, condition,
		sode_last_error());
	abort();
}

void
fuzz_take(struct fuzz_input *input, void *out, size_t len)
{
	size_t part = MIN(len, input->left);

	memset(mempcpy(out, input->next, part), 0, len - part);
	input->next += part;
	input->left -= part;
}

void *
fuzz_copy(const void *bytes, size_t len)
{
	/* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): ASan's never gives NULL. */
	void *copy = malloc(len);

	FUZZ_CHECK(copy != NULL);
	return memcpy(copy, bytes, len);
}

void
fuzz_seed(const void *head, size_t head_len, const void *body, size_t body_len)
{
	static int count;
	const char *directory = getenv("SODE_FUZZ_SEEDS");
	char path[PATH_MAX];
	FILE *file;

	if (directory == NULL) {
		return;
	}
	snprintf(path, sizeof(path), "%s/seed-%d", directory, count++);
	file = fopen(path, "we");
	FUZZ_CHECK(file != NULL);
	FUZZ_CHECK(fwrite(head, 1, head_len, file) == head_len);
	FUZZ_CHECK(body_len == 0 || fwrite(body, 1, body_len, file) == body_len);
	FUZZ_CHECK(fclose(file) == 0);
}

/* In the form of libFuzzer's own statistics. */
static void
print_accepted(void)
{
	fprintf(stderr, "stat::accepted: %lu\n", g_accepted);
}

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	fuzz_start();
	return atexit(print_accepted);
}

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len)
{
	g_accepted += fuzz_one((struct fuzz_input){bytes, len});
	return 0;
}
