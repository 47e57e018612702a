/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/stores/image.h"

#include <sys/sendfile.h>

#include "bench/failure.h"
#include "spdk/stdinc.h"
#include "util/error.h"

#define COPY_CHUNK (4 * BENCH_MIB)

struct builder {
	struct bench_image *image;
	const struct bench_records *records;
	pthread_t thread;
	bool started;
	struct bench_failure failure;
};

static volatile sig_atomic_t g_signal;

static int
keep_file(struct bench_image *image, const char *path, const char *name)
{
	struct stat status;
	int fd;

	if (image->count == BENCH_IMAGE_MAX_FILES) {
		return sode_fail(-E2BIG, "%s has too many files", image->layout->name);
	}
	if (stat(path, &status) != 0 || (fd = open(path, O_RDONLY | O_CLOEXEC)) < 0) {
		return sode_fail(-EIO, "%s: %m", path);
	}
	snprintf(image->files[image->count].name, NAME_MAX + 1, "%s", name);
	image->files[image->count++].fd = fd;
	image->bytes += status.st_size;
	return 0;
}

/* Removes the directory in any case. Returns `rc` if that is a failure. */
static int
take_files(struct bench_image *image, const char *path, int rc)
{
	DIR *dir = opendir(path);
	struct dirent *entry;

	if (dir == NULL) {
		return sode_fail(-EIO, "%s: %m", path);
	}
	while ((entry = readdir(dir)) != NULL) {
		char file[PATH_MAX + NAME_MAX + 1];

		if (entry->d_name[0] != '.') {
			snprintf(file, sizeof(file), "%s/%s", path, entry->d_name);
			rc = rc != 0 ? rc : keep_file(image, file, entry->d_name);
			unlink(file);
		}
	}
	closedir(dir);
	rmdir(path);
	return rc;
}

static void *
build(void *arg)
{
	struct builder *builder = arg;
	const struct bench_layout *layout = builder->image->layout;
	const char *parent = getenv("TMPDIR") ?: "/tmp";
	char path[PATH_MAX];
	int rc;

	snprintf(path, sizeof(path), "%s/sode-bench-XXXXXX", parent);
	rc = mkdtemp(path) == NULL ? sode_fail(-EIO, "cannot make a directory in %s: %m", parent)
				   : take_files(builder->image, path,
						layout->ops->build(layout, builder->records, path));
	bench_failure_keep(&builder->failure, rc);
	return NULL;
}

static int
run_builders(struct builder *builders, uint32_t count)
{
	int rc = 0;

	for (uint32_t i = 0; rc == 0 && i < count; i++) {
		if (builders[i].image->layout != NULL) {
			builders[i].started =
				pthread_create(&builders[i].thread, NULL, build, &builders[i]) == 0;
			rc = builders[i].started ? 0 : sode_fail(-EAGAIN, "cannot start a thread");
		}
	}
	for (uint32_t i = 0; i < count; i++) {
		if (builders[i].started && pthread_join(builders[i].thread, NULL) == 0) {
			rc = bench_failure_raise(&builders[i].failure) ?: rc;
		}
	}
	return rc;
}

static void
defer(int number)
{
	g_signal = number;
}

int
bench_images_build(struct bench_image *images, uint32_t count, const struct bench_records *records,
		   const struct bench_cpus *cpus)
{
	struct builder *builders = calloc(count, sizeof(*builders));
	sighandler_t on_interrupt, on_terminate;
	int rc;

	if (builders == NULL) {
		return sode_fail_nomem();
	}
	for (uint32_t i = 0; i < count; i++) {
		builders[i] = (struct builder){.image = &images[i], .records = records};
	}
	/* Ctrl-C waits these few seconds, or it would leave a gigabyte behind. */
	on_interrupt = signal(SIGINT, defer);
	on_terminate = signal(SIGTERM, defer);
	if ((rc = bench_pin_both(cpus)) == 0 && (rc = run_builders(builders, count)) == 0) {
		rc = bench_pin(cpus->client);
	}
	signal(SIGINT, on_interrupt);
	signal(SIGTERM, on_terminate);
	if (g_signal != 0) {
		raise(g_signal);
	}
	free(builders);
	return rc;
}

void
bench_image_free(struct bench_image *image)
{
	while (image->count > 0) {
		close(image->files[--image->count].fd);
	}
}

static int
copy_file(int fd, struct sode_file *file, void *chunk)
{
	ssize_t len;

	for (off_t offset = 0; (len = pread(fd, chunk, COPY_CHUNK, offset)) > 0; offset += len) {
		if ((len = sode_pwrite(file, chunk, len, offset)) < 0) {
			return len;
		}
	}
	return len == 0 ? 0 : sode_fail(-EIO, "cannot read a loaded database: %m");
}

int
bench_image_copy(const struct bench_image *image, struct sode_volume *volume)
{
	void *chunk = malloc(COPY_CHUNK);
	int rc = chunk != NULL ? 0 : sode_fail_nomem();

	for (uint32_t i = 0; rc == 0 && i < image->count; i++) {
		char name[SODE_MAX_NAME + 1];
		struct sode_file *file;

		snprintf(name, sizeof(name), "%s/%s", image->layout->name, image->files[i].name);
		if ((rc = sode_open(volume, name, SODE_OPEN_CREATE, &file)) == 0) {
			rc = copy_file(image->files[i].fd, file, chunk);
			sode_close(file);
		}
	}
	free(chunk);
	return rc;
}

static bool
save_file(int from, const char *path)
{
	int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t len = to >= 0 ? 1 : -1;
	bool saved;

	for (off_t offset = 0; len > 0;) {
		len = sendfile(to, from, &offset, COPY_CHUNK);
	}
	saved = len == 0 && fsync(to) == 0 && posix_fadvise(to, 0, 0, POSIX_FADV_DONTNEED) == 0;
	return to >= 0 && close(to) == 0 && saved;
}

int
bench_image_save(const struct bench_image *image, const char *dir)
{
	bool saved = mkdir(dir, 0700) == 0;

	for (uint32_t i = 0; saved && i < image->count; i++) {
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/%s", dir, image->files[i].name);
		saved = save_file(image->files[i].fd, path);
	}
	return saved ? 0 : sode_fail(-EIO, "cannot copy a database to %s: %m", dir);
}
