/* SPDX-License-Identifier: BSD-3-Clause */

#include "directory.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "process.h"

/* As for a file, each copy reclaims what a killed one left. */
#define STAGE ".sode-partial/"

/* With room for a name that the volume will refuse as too long. */
struct prefix {
	char text[SODE_MAX_NAME + 3];
};

struct export
{
	struct sode_volume *volume;
	size_t prefix_len;
	const char *stage;
};

/* A store may be given "/db" or "./db" for the names that start with "db/". */
static const char *
from_root(const char *name)
{
	while (name[0] == '/' || strncmp(name, "./", 2) == 0) {
		name++;
	}
	return name;
}

static struct prefix
prefix_of(const char *name)
{
	struct prefix prefix;
	size_t len;

	name = from_root(name);
	for (len = strnlen(name, SODE_MAX_NAME + 1); len > 0 && name[len - 1] == '/'; len--) {
	}
	snprintf(prefix.text, sizeof(prefix.text), "%.*s/", (int)len, name);
	return prefix;
}

static int
stop_at_first(const char *name, uint64_t size, void *arg)
{
	return arg == NULL || strcmp(name, arg) != 0;
}

static bool
ends_in_slash(const char *name)
{
	return name[0] != '\0' && name[strlen(name) - 1] == '/';
}

static bool
is_file(struct sode_volume *volume, const char *name)
{
	struct sode_file *file = NULL;
	bool found = !ends_in_slash(name) && sode_open(volume, name, 0, &file) == 0;

	sode_close(file);
	return found;
}

const char *
cli_file_name(struct sode_volume *volume, const char *name)
{
	const char *plain = from_root(name);

	return plain == name || plain[0] == '\0' || is_file(volume, name) ? name : plain;
}

bool
cli_is_root(const char *name)
{
	return name[0] != '\0' && (from_root(name)[0] == '\0' || strcmp(from_root(name), ".") == 0);
}

bool
cli_is_directory(struct sode_volume *volume, const char *name)
{
	return !is_file(volume, cli_file_name(volume, name)) &&
	       sode_list_prefix(volume, prefix_of(name).text, stop_at_first, NULL) > 0;
}

int
cli_put_file(const struct cli_source *source, struct sode_volume *volume, const char *name,
	     bool replace)
{
	/* A file of that name would hide the directory from the stores and from get. */
	if (ends_in_slash(name) || cli_is_root(name) || cli_is_directory(volume, name)) {
		return cli_fail("%s names a directory: give the file's whole name", name);
	}
	return cli_copy_to_volume(source, volume, cli_file_name(volume, name), replace);
}

static int
delete_file(const char *name, uint64_t size, void *volume)
{
	return sode_delete(volume, name);
}

int
cli_remove_directory(struct sode_volume *volume, const char *name)
{
	return cli_check(sode_list_prefix(volume, prefix_of(name).text, delete_file, volume));
}

/* Whether a part of the name is empty, "." or "..". */
static bool
is_unsafe(const char *name)
{
	char path[SODE_MAX_NAME + 8];

	snprintf(path, sizeof(path), "/%s%s", name, name[0] && !ends_in_slash(name) ? "/" : "");
	return strstr(path, "//") != NULL || strstr(path, "/./") != NULL ||
	       strstr(path, "/../") != NULL;
}

static int
put_file(struct sode_volume *volume, const FTSENT *entry, const char *name)
{
	struct cli_local_file local = {entry->fts_path,
				       open(entry->fts_path, O_RDONLY | O_CLOEXEC)};
	struct cli_source source = {
		.read = cli_read_local, .arg = &local, .size = entry->fts_statp->st_size};
	int status;

	if (local.fd < 0) {
		return cli_fail_errno(local.path);
	}
	status = cli_copy_to_volume(&source, volume, name, true);
	close(local.fd);
	return status;
}

static int
put_entry(struct sode_volume *volume, const FTSENT *entry, size_t root_len)
{
	const char *inner = entry->fts_path + root_len + strspn(entry->fts_path + root_len, "/");
	bool slash = entry->fts_info == FTS_D && entry->fts_level > 0;
	struct sode_file *marker = NULL;
	struct prefix name;
	int status;

	snprintf(name.text, sizeof(name.text), STAGE "%s%s", inner, slash ? "/" : "");
	switch (entry->fts_info) {
	case FTS_F:
		return put_file(volume, entry, name.text);
	case FTS_D:
		status = cli_check(sode_open(volume, name.text, SODE_OPEN_CREATE, &marker));
		sode_close(marker);
		return status;
	case FTS_DP:
		return 0;
	default:
		return cli_fail("%s: %s", entry->fts_path,
				entry->fts_errno != 0
					? strerror(entry->fts_errno)
					: "not a file or a directory, or a link in a loop");
	}
}

static int
put_tree(struct sode_volume *volume, const char *path)
{
	FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, NULL);
	int status = 0;
	FTSENT *entry;

	if (tree == NULL) {
		return cli_fail_errno(path);
	}
	while (status == 0 && (entry = fts_read(tree)) != NULL) {
		status = cli_interrupted() ? CLI_FAILURE : put_entry(volume, entry, strlen(path));
	}
	if (status == 0 && errno != 0) {
		status = cli_fail_errno(path);
	}
	fts_close(tree);
	return status;
}

int
cli_put_directory(struct sode_volume *volume, const char *path, const char *name)
{
	struct prefix prefix = prefix_of(name), file = prefix;
	int status;

	if (is_unsafe(prefix.text)) {
		return cli_misuse("'%s' cannot name a directory in the volume: give a name", name);
	}
	file.text[strlen(file.text) - 1] = '\0';
	if (is_file(volume, file.text)) {
		return cli_fail("%s is a file in the volume; rm deletes it", file.text);
	}
	if (sode_list_prefix(volume, prefix.text, stop_at_first, prefix.text) > 0) {
		return cli_fail("%s is in the volume already; rm --recursive deletes it",
				prefix.text);
	}
	if ((status = cli_remove_directory(volume, STAGE)) != 0 ||
	    (status = put_tree(volume, path)) != 0 ||
	    (status = cli_check(sode_rename_prefix(volume, STAGE, prefix.text))) != 0) {
		sode_list_prefix(volume, STAGE, delete_file, volume);
	}
	return status;
}

static int
get_entry(const char *name, uint64_t size, void *arg)
{
	const struct export *export = arg;
	char path[PATH_MAX + SODE_MAX_NAME + 2];

	if (is_unsafe(name + export->prefix_len)) {
		return cli_fail("%s: this name cannot be a local path", name);
	}
	snprintf(path, sizeof(path), "%s/%s", export->stage, name + export->prefix_len);
	for (char *slash = path + strlen(export->stage);
	     (slash = strchr(slash + 1, '/')) != NULL;) {
		*slash = '\0';
		if (mkdir(path, ACCESSPERMS) != 0 && errno != EEXIST) {
			return cli_fail_errno(name);
		}
		*slash = '/';
	}
	if (cli_interrupted()) {
		return CLI_FAILURE;
	}
	return size == 0 && ends_in_slash(name) ? 0
						: cli_copy_from_volume(export->volume, name, path);
}

static int
remove_local(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return remove(path);
}

/* Gives the finished copy its mode and its name, durably. */
static int
publish(const char *stage, const char *path)
{
	int fd = open(stage, O_RDONLY | O_DIRECTORY | O_CLOEXEC), status = 0;
	mode_t mask = umask(0);

	umask(mask);
	if (fd < 0) {
		return cli_fail_errno(path);
	}
	if (fchmod(fd, ACCESSPERMS & ~mask) != 0 || syncfs(fd) != 0 || rename(stage, path) != 0 ||
	    fsync(fd) != 0) {
		status = cli_fail_errno(path);
	}
	close(fd);
	return status;
}

int
cli_get_directory(struct sode_volume *volume, const char *name, const char *path)
{
	struct prefix prefix = cli_is_root(name) ? (struct prefix){} : prefix_of(name);
	char parent[PATH_MAX], stage[PATH_MAX];
	struct export export = {volume, strlen(prefix.text), stage};
	int status;

	if (strcmp(path, "-") == 0) {
		return cli_misuse("%s is a directory, so it cannot go to standard output", name);
	}
	if (access(path, F_OK) == 0) {
		return cli_fail("%s exists: name a new directory", path);
	}
	snprintf(parent, sizeof(parent), "%s", path);
	snprintf(stage, sizeof(stage), "%s/.sode-XXXXXX", dirname(parent));
	if (mkdtemp(stage) == NULL) {
		return cli_fail_errno(path);
	}
	status = sode_list_prefix(volume, prefix.text, get_entry, &export);
	status = status < 0 ? cli_check(status) : status;
	if (status != 0 || (status = publish(stage, path)) != 0) {
		nftw(stage, remove_local, 16, FTW_DEPTH | FTW_PHYS);
	}
	return status;
}
