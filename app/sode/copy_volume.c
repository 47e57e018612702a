/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <string.h>

#include "copy.h"
#include "process.h"
#include "pump.h"

/* A volume has one writer, so one name will do, and each copy reclaims what a killed one left. */
#define VOLUME_TEMPORARY ".sode-partial"

static int
write_volume(const struct cli_sink *sink, const char *buf, size_t len, uint64_t offset)
{
	return sode_pwrite(sink->file, buf, len, offset) < 0
		       ? cli_fail("writing %s: %s", sink->name, sode_last_error())
		       : 0;
}

/* Finds out before the copy whether the rename will be allowed. */
static int
check_name(struct sode_volume *volume, const char *name, bool replace)
{
	struct sode_file *file;
	int rc;

	if (strcmp(name, VOLUME_TEMPORARY) == 0) {
		return cli_misuse("the name %s is kept for unfinished copies", name);
	}
	rc = sode_open(volume, name, 0, &file);
	if (rc != 0) {
		return rc == -ENOENT ? 0 : cli_check(rc);
	}
	sode_close(file);
	return replace ? 0 : cli_fail_exists(name);
}

int
cli_copy_to_volume(const struct cli_source *source, struct sode_volume *volume, const char *name,
		   bool replace)
{
	struct sode_volume_info info = {.size = sizeof(info)};
	struct cli_sink sink = {.write = write_volume, .name = name};
	int status;

	if ((status = check_name(volume, name, replace)) ||
	    (status = cli_check(sode_open(volume, VOLUME_TEMPORARY,
					  SODE_OPEN_CREATE | SODE_OPEN_TRUNCATE, &sink.file)))) {
		return status;
	}
	if ((status = cli_check(sode_volume_get_info(volume, &info))) ||
	    (status = cli_check_space(name, source->size, info.available)) ||
	    (status = cli_pump(source, &sink)) ||
	    (status = cli_check(sode_rename(volume, VOLUME_TEMPORARY, name)))) {
		sode_delete(volume, VOLUME_TEMPORARY);
	}
	sode_close(sink.file);
	return status;
}

static ssize_t
read_volume(const struct cli_source *source, void *buf, size_t len, uint64_t offset)
{
	ssize_t got = sode_pread(source->arg, buf, len, offset);

	return cli_check(got) ? -1 : got;
}

int
cli_copy_from_file(struct sode_file *file, const char *path)
{
	struct cli_source source = {.read = read_volume, .arg = file, .size = sode_file_size(file)};

	return cli_copy_to_local(&source, path, true);
}

int
cli_copy_from_volume(struct sode_volume *volume, const char *name, const char *path)
{
	struct sode_file *file;
	int status = cli_check(sode_open(volume, name, 0, &file));

	if (status == 0) {
		status = cli_copy_from_file(file, path);
		sode_close(file);
	}
	return status;
}
