/* SPDX-License-Identifier: BSD-3-Clause */

/* What a copy to a local file and one to a volume have in common. */

#ifndef SODE_APP_PUMP_H
#define SODE_APP_PUMP_H

#include "copy.h"

/* Where the bytes go: `file` or `fd`. */
struct cli_sink {
	int (*write)(const struct cli_sink *sink, const char *buf, size_t len, uint64_t offset);
	const char *name;
	struct sode_file *file;
	int fd;
};

/* Moves all the bytes, showing progress, unless a signal comes. */
int cli_pump(const struct cli_source *source, const struct cli_sink *sink);

int cli_fail_exists(const char *name);
int cli_check_space(const char *name, uint64_t size, uint64_t available);

#endif
