/* SPDX-License-Identifier: BSD-3-Clause */

#include "util/text_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

int
sode_text_file_read(const char *path, size_t limit, char **_text, size_t *_len)
{
	FILE *file = fopen(path, "re");
	char *text = file != NULL ? calloc(1, limit + 2) : NULL;
	size_t len = text != NULL ? fread(text, 1, limit + 1, file) : 0;
	int rc = 0;

	if (text == NULL || ferror(file)) {
		rc = sode_fail(-EINVAL, "%s: %m", path);
	} else if (len > limit) {
		size_t mib = limit >> 20;

		rc = sode_fail(-E2BIG, "%s: the file may be %zu %s at most", path,
			       mib > 0 ? mib : limit >> 10, mib > 0 ? "MiB" : "KiB");
	} else if (strlen(text) != len) {
		rc = sode_fail(-EINVAL,
			       "%s:%zu: a NUL byte: the file must be text in UTF-8, not UTF-16",
			       path, sode_text_line(text, strlen(text)));
	} else {
		size_t skip = strncmp(text, SODE_BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;

		*_len = len - skip;
		*_text = memmove(text, text + skip, len - skip + 1);
		text = NULL;
	}
	free(text);
	if (file != NULL) {
		fclose(file);
	}
	return rc;
}

size_t
sode_text_line(const char *text, size_t at)
{
	size_t line = 1;

	for (size_t i = 0; i < at; i++) {
		line += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n');
	}
	return line;
}
