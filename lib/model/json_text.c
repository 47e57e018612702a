/* SPDX-License-Identifier: BSD-3-Clause */

#include "model/json_text.h"

#include "util/error.h"

static int
append_text(void *file, const void *data, size_t size)
{
	return fwrite(data, 1, size, file) == size ? 0 : -1;
}

char *
sode_json_text(void (*write)(const void *arg, struct spdk_json_write_ctx *w), const void *arg)
{
	char *text = NULL;
	size_t len = 0;
	FILE *file = open_memstream(&text, &len);
	struct spdk_json_write_ctx *w =
		file != NULL ? spdk_json_write_begin(append_text, file, 0) : NULL;
	bool failed = w == NULL;

	if (w != NULL) {
		write(arg, w);
		failed = spdk_json_write_end(w) != 0;
	}
	if ((file != NULL && fclose(file) != 0) || failed) {
		free(text);
		sode_set_error("out of memory");
		return NULL;
	}
	return text;
}
