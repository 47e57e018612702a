/* SPDX-License-Identifier: BSD-3-Clause */

#include "result.h"

#include <string.h>

#include "copy.h"
#include "sode/bpf.h"
#include "text.h"

#define ROW 16

static ssize_t
read_result(const struct cli_source *source, void *buf, size_t len, uint64_t offset)
{
	len = len < source->size - offset ? len : source->size - offset;
	memcpy(buf, (const char *)source->arg + offset, len);
	return len;
}

int
cli_result_save(const void *bytes, size_t len, const char *path)
{
	struct cli_source source = {.read = read_result, .arg = (void *)bytes, .size = len};

	return cli_copy_to_local(&source, path, true);
}

void
cli_result_show(const unsigned char *scratch)
{
	static const unsigned char zeros[ROW];

	for (int offset = 0; offset < SODE_PAGE_SIZE; offset += ROW) {
		if (memcmp(scratch + offset, zeros, ROW) != 0) {
			printf("%04x ", offset);
			cli_put_hex(stdout, scratch + offset, ROW);
			cli_put_ascii(stdout, scratch + offset, ROW);
		}
	}
}
