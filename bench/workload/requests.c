/* SPDX-License-Identifier: BSD-3-Clause */

/* The requests file: a request on each line, as words. */

#include <openssl/crypto.h>

#include "bench/options.h"
#include "bench/workload/workload.h"
#include "spdk/stdinc.h"
#include "util/error.h"
#include "util/text_file.h"

#define MAX_FILE (16U << 20)
#define SPACES " \t"

struct line {
	struct bench_request request;
	uint8_t input[SODE_MAX_SCRATCH];
};

static int
append(struct line *line, const void *bytes, size_t len)
{
	if (len > sizeof(line->input) - line->request.input_len) {
		return sode_fail(-E2BIG, "the input may be %u bytes at most", SODE_MAX_SCRATCH);
	}
	memcpy(line->input + line->request.input_len, bytes, len);
	line->request.input_len += len;
	return 0;
}

static int
append_number(struct line *line, const char *key, const char *text, size_t size)
{
	uint64_t number;
	int rc = bench_parse_number(key, text, 0, UINT64_MAX >> (64 - 8 * size), &number);

	return rc != 0 ? rc : append(line, &number, size);
}

static int
append_hex(struct line *line, const char *text)
{
	long len = 0;
	uint8_t *bytes = OPENSSL_hexstr2buf(text, &len);
	int rc = bytes != NULL
			 ? append(line, bytes, len)
			 : sode_fail(-EINVAL, "hex must be pairs of hex digits, not '%.40s'", text);

	OPENSSL_free(bytes);
	return rc;
}

static int
parse_word(struct line *line, char *word)
{
	static const char *const widths[] = {"u8", "u16", "u32", "u64"};
	struct bench_request *request = &line->request;
	const char *key = strsep(&word, "=");

	if (word == NULL) {
		return append_number(line, "a word without '='", key, sizeof(uint64_t));
	}
	for (size_t i = 0; i < sizeof(widths) / sizeof(widths[0]); i++) {
		if (strcmp(key, widths[i]) == 0) {
			return append_number(line, key, word, 1U << i);
		}
	}
	if (strcmp(key, "hex") == 0) {
		return append_hex(line, word);
	}
	if (strcmp(key, "text") == 0) {
		return append(line, word, strlen(word));
	}
	if (strcmp(key, "offset") == 0) {
		return bench_parse_number(key, word, 0, UINT64_MAX, &request->offset);
	}
	if (strcmp(key, "length") == 0) {
		return bench_parse_count(key, word, 1, SODE_MAX_DATA, &request->length);
	}
	if (strcmp(key, "result") == 0) {
		return bench_parse_count(key, word, 1, SODE_MAX_SCRATCH, &request->result_len);
	}
	if (strcmp(key, "jobs") == 0) {
		return bench_parse_count(key, word, 0, SODE_MAX_JOBS, &request->job_count);
	}
	return sode_fail(
		-EINVAL,
		"unknown key '%.40s': use offset, length, result, jobs, u8, u16, u32, u64, "
		"hex or text",
		key);
}

static int
parse_line(struct bench_workload *workload, char *text, uint32_t number, struct line *defaults)
{
	char *rest, *word = strtok_r(text, SPACES, &rest);
	struct line own, *line = &own;
	int rc = 0;

	if (word == NULL || word[0] == '#') {
		return 0;
	}
	own.request = defaults->request;
	own.request.input = memcpy(own.input, defaults->input, defaults->request.input_len);
	own.request.line = number;
	own.request.follows = strcmp(word, "then") == 0;
	if (own.request.follows && workload->count == 0) {
		return sode_fail(-EINVAL, "'then' needs a request before it");
	}
	if (strcmp(word, "default") == 0) {
		line = defaults;
		line->request.input_len = 0;
	}
	if (line == defaults || own.request.follows) {
		word = strtok_r(NULL, SPACES, &rest);
	}
	for (; rc == 0 && word != NULL && word[0] != '#'; word = strtok_r(NULL, SPACES, &rest)) {
		rc = parse_word(line, word);
	}
	return rc != 0 || line == defaults ? rc : bench_workload_add(workload, &own.request);
}

/* As strsep(), for lines that end with LF, CRLF or CR. */
static char *
take_line(char **text)
{
	char *line = *text, *end = strpbrk(line, "\r\n");

	*text = NULL;
	if (end != NULL) {
		*text = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : 1);
		*end = '\0';
	}
	return line;
}

static int
parse(struct bench_workload *workload, char *text)
{
	struct line defaults = {.request = {.length = 512, .result_len = SODE_PAGE_SIZE}};

	for (uint32_t number = 1; text != NULL; number++) {
		int rc = parse_line(workload, take_line(&text), number, &defaults);

		if (rc != 0) {
			return sode_fail(rc, "%s:%u: %s", workload->name, number,
					 sode_last_error());
		}
	}
	return workload->count > 0 ? 0 : sode_fail(-EINVAL, "%s has no requests", workload->name);
}

int
bench_workload_read_requests(struct bench_workload *workload, const char *path)
{
	char *text = NULL;
	size_t len = 0;
	int rc = sode_text_file_read(path, MAX_FILE, &text, &len);

	workload->name = path;
	if (rc == 0) {
		rc = parse(workload, text);
	}
	free(text);
	return rc;
}
