/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/conn.h"
#include "client/fd/fd.h"
#include "client/fd/guard.h"
#include "client/fd/watch.h"
#include "client/reactor.h"
#include "client/sized.h"
#include "spdk/string.h"
#include "spdk/util.h"

/* One check in so many is timed. */
#define TIMED_CHECKS 16

struct proc_path {
	char text[sizeof("/proc/thread-self/fd/2147483647")];
};

static struct proc_path
proc_path_of(int number)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/thread-self/fd/%d", number);
	return path;
}

int
sode_fd_reopen(const struct sode_fd *fd, int flags)
{
	return open(proc_path_of(fd->number).text, flags | O_CLOEXEC);
}

int
sode_fd_fail(const struct sode_fd *fd, int rc, const char *verb)
{
	if (rc == -ENODATA) {
		return sode_fail(-ESTALE, "%s was truncated while it was being read",
				 fd->file->name);
	}
	return sode_fail(rc, "%s: cannot %s it: %s", fd->file->name, verb, spdk_strerror(-rc));
}

static struct sode_extent_map *
snapshot(struct sode_map_source *source)
{
	struct sode_fd *fd = SPDK_CONTAINEROF(source, struct sode_fd, source);
	struct sode_extent_map *map;

	pthread_mutex_lock(&fd->lock);
	if (fd->map == NULL && (fd->map = sode_extent_map_alloc(0)) != NULL) {
		fd->map->version = source->version;
		fd->map->size = fd->size;
		fd->map->host_only = true;
	}
	map = fd->map != NULL ? sode_extent_map_get(fd->map) : NULL;
	pthread_mutex_unlock(&fd->lock);
	return map;
}

void
sode_fd_unsettle(struct sode_fd *fd, const char *reason)
{
	/* First, since a writer may be waiting for the guard to go. */
	sode_map_source_invalidate(&fd->source);
	sode_guard_drop(fd);
	sode_extent_map_put(fd->map);
	fd->map = NULL;
	fd->changes++;
	if (reason != NULL && !fd->hopeless) {
		snprintf(fd->reason, sizeof(fd->reason), "%s", reason);
	}
}

uint64_t
sode_fd_follow_size(struct sode_fd *fd)
{
	uint64_t size, changes = fd->changes;
	struct stat status;
	int rc = fstat(fd->number, &status);

	pthread_mutex_lock(&fd->lock);
	/* Another thread may have seen a later size, which must not be undone. */
	while (rc == 0 && (uint64_t)status.st_size != fd->size && changes != fd->changes) {
		changes = fd->changes;
		pthread_mutex_unlock(&fd->lock);
		rc = fstat(fd->number, &status);
		pthread_mutex_lock(&fd->lock);
	}
	if (rc == 0 && (uint64_t)status.st_size != fd->size) {
		fd->size = (uint64_t)status.st_size;
		sode_fd_unsettle(fd,
				 fd->guard != SODE_FD_GUARD_NONE ? "its size has changed" : NULL);
	}
	size = fd->size;
	pthread_mutex_unlock(&fd->lock);
	return size;
}

static void
begin_write(struct sode_fd *fd, bool sole)
{
	pthread_mutex_lock(&fd->lock);
	while (fd->has_sole_writer) {
		sode_reactor_wait(&fd->writers_changed, &fd->lock);
	}
	fd->has_sole_writer = sole;
	while (sole && fd->writers > 0) {
		sode_reactor_wait(&fd->writers_changed, &fd->lock);
	}
	fd->writers++;
	fd->changes++;
	if (fd->guard != SODE_FD_GUARD_NONE) {
		sode_fd_unsettle(fd, "it was written, and has not been settled since");
		fd->settling = true;
	}
	pthread_mutex_unlock(&fd->lock);
}

/* The size is left behind: a read that meets either end of it follows it. */
static void
end_write(struct sode_fd *fd, bool sole)
{
	pthread_mutex_lock(&fd->lock);
	fd->writers--;
	fd->changes++;
	fd->has_sole_writer &= !sole;
	pthread_cond_broadcast(&fd->writers_changed);
	pthread_mutex_unlock(&fd->lock);
}

void
sode_fd_begin_write(struct sode_fd *fd)
{
	begin_write(fd, false);
}

void
sode_fd_end_write(struct sode_fd *fd)
{
	end_write(fd, false);
}

void
sode_fd_begin_sole_write(struct sode_fd *fd)
{
	begin_write(fd, true);
}

void
sode_fd_end_sole_write(struct sode_fd *fd)
{
	end_write(fd, true);
}

/* The guard comes first: if the map holds after that, the guard that was tested was its own. */
static bool
has_held(struct sode_fd *fd, const struct sode_extent_map *map)
{
	const char *reason = sode_guard_test(fd, map);

	if (reason == NULL) {
		return sode_map_source_holds(&fd->source, map);
	}
	pthread_mutex_lock(&fd->lock);
	if (sode_map_source_holds(&fd->source, map)) {
		sode_fd_unsettle(fd, reason);
	}
	pthread_mutex_unlock(&fd->lock);
	return false;
}

bool
sode_fd_check(struct sode_fd *fd, const struct sode_extent_map *map, const struct sode_clock *clock)
{
	uint64_t start;
	bool held;

	if (atomic_fetch_add_explicit(&fd->checks, 1, memory_order_relaxed) % TIMED_CHECKS !=
	    TIMED_CHECKS / 2) {
		return has_held(fd, map);
	}
	start = spdk_get_ticks();
	held = has_held(fd, map);
	fd->check_ns += sode_clock_since(clock, start) * TIMED_CHECKS;
	return held;
}

int
sode_fd_check_host_can_run(struct sode_fd *fd, const struct sode_program *program)
{
	int rc = 0;

	if (program->lack != NULL && program->sole_side == SODE_SIDE_DEVICE) {
		pthread_mutex_lock(&fd->lock);
		rc = sode_fail(-ENOSYS, "%s, and the device cannot run it on %s: %s", program->lack,
			       fd->file->name,
			       fd->guard == SODE_FD_GUARD_NONE ? fd->reason : "the target failed");
		pthread_mutex_unlock(&fd->lock);
	}
	return rc;
}

static int
take_descriptor(struct sode_fd *fd, int number)
{
	int mode = fcntl(number, F_GETFL);
	struct statx status;

	if (mode < 0 || statx(number, "", AT_EMPTY_PATH, STATX_TYPE | STATX_SIZE | STATX_DIOALIGN,
			      &status) != 0) {
		return sode_fd_fail(fd, -errno, "use");
	}
	if (!S_ISREG(status.stx_mode)) {
		return sode_fail(-EINVAL, "%s is not a regular file", fd->file->name);
	}
	if ((mode & O_ACCMODE) == O_WRONLY || (mode & O_PATH)) {
		return sode_fail(-EBADF, "%s is not open for reading", fd->file->name);
	}
	fd->number = fcntl(number, F_DUPFD_CLOEXEC, 0);
	if (fd->number < 0) {
		return sode_fd_fail(fd, -errno, "duplicate");
	}
	fd->writable = (mode & O_ACCMODE) == O_RDWR && !(mode & O_APPEND);
	fd->direct = mode & O_DIRECT;
	fd->align = fd->memory_align = 1;
	if (fd->direct) {
		/* Not every file system says, and none did before Linux 6.1. */
		fd->align = status.stx_dio_offset_align ?: SODE_PAGE_SIZE;
		fd->memory_align = status.stx_dio_mem_align ?: SODE_PAGE_SIZE;
	}
	fd->size = status.stx_size;
	return 0;
}

static struct sode_file *
allocate(struct sode_conn *conn, int number, const struct sode_fd_opts *opts)
{
	char path[PATH_MAX] = "";
	struct sode_file *file;
	struct sode_fd *fd;

	if (opts->name == NULL && readlink(proc_path_of(number).text, path, sizeof(path) - 1) < 0) {
		snprintf(path, sizeof(path), "descriptor %d", number);
	}
	file = sode_file_alloc(conn, opts->name ?: path);
	if (file == NULL || (fd = file->fd = calloc(1, sizeof(*fd))) == NULL) {
		free(file);
		return NULL;
	}
	file->scope = conn->id;
	file->source = &fd->source;
	fd->file = file;
	fd->flags = opts->flags;
	fd->number = fd->lease_number = fd->buffered_number = -1;
	fd->source.snapshot = snapshot;
	sode_map_source_invalidate(&fd->source);
	pthread_mutex_init(&fd->lock, NULL);
	pthread_cond_init(&fd->writers_changed, NULL);
	pthread_mutex_init(&fd->settle_lock, NULL);
	return file;
}

int
sode_open_fd(struct sode_conn *conn, int number, const struct sode_fd_opts *user_opts,
	     struct sode_file **_file)
{
	struct sode_fd_opts opts;
	struct sode_file *file;
	int rc;

	if (conn == NULL || _file == NULL) {
		return sode_fail_null();
	}
	if ((rc = sode_sized_in(&opts, sizeof(opts), user_opts)) != 0 ||
	    (rc = sode_check_flags(opts.flags, SODE_FD_VOUCHED | SODE_FD_NO_LEASE)) != 0) {
		return rc;
	}
	file = allocate(conn, number, &opts);
	if (file == NULL) {
		return sode_fail_nomem();
	}
	if ((rc = take_descriptor(file->fd, number)) != 0 ||
	    (conn->has_target && (rc = sode_watch_add(file->fd)) != 0)) {
		sode_close(file);
		return rc;
	}
	conn->has_descriptors = true;
	sode_fd_try_settle(file->fd);
	*_file = file;
	return 0;
}

static void
close_if_open(int number)
{
	if (number >= 0) {
		close(number);
	}
}

void
sode_fd_free(struct sode_fd *fd)
{
	if (fd == NULL) {
		return;
	}
	sode_watch_remove(fd);
	/* Closing would leave the lease to a child that has inherited the descriptor. */
	sode_guard_drop(fd);
	close_if_open(fd->lease_number);
	close_if_open(fd->buffered_number);
	close_if_open(fd->number);
	sode_extent_map_put(fd->map);
	pthread_mutex_destroy(&fd->settle_lock);
	pthread_cond_destroy(&fd->writers_changed);
	pthread_mutex_destroy(&fd->lock);
	free(fd);
}

static int
check_is_descriptor(const struct sode_file *file)
{
	return file != NULL && file->fd != NULL
		       ? 0
		       : sode_fail(-EINVAL, "the file is not from sode_open_fd()");
}

/* Takes the file from the device if its guard has broken. Asking counts as a use. */
static void
test_guard(struct sode_fd *fd)
{
	struct sode_extent_map *map = snapshot(&fd->source);

	if (map != NULL && sode_fd_allows_device(fd, map)) {
		has_held(fd, map);
	}
	sode_extent_map_put(map);
}

int
sode_fd_settle(struct sode_file *file)
{
	int rc = check_is_descriptor(file);

	if (rc == 0) {
		test_guard(file->fd);
		sode_fd_try_settle(file->fd);
	}
	return rc;
}

/* For good, or while the keeper reconnects. */
static bool
target_is_away(struct sode_conn *conn)
{
	struct sode_session *session = sode_conn_get_session(conn);
	bool away = conn->has_target && (conn->lost || session == NULL);

	sode_session_put(session);
	return away;
}

int
sode_fd_get_info(struct sode_file *file, struct sode_fd_info *user_info)
{
	struct sode_fd_info info = {};
	struct sode_fd *fd;
	bool away;
	int rc = check_is_descriptor(file);

	if (rc != 0) {
		return rc;
	}
	fd = file->fd;
	away = target_is_away(file->conn);
	test_guard(fd);
	info.direct = fd->direct;
	info.checks = fd->checks;
	info.check_ns = fd->check_ns;
	pthread_mutex_lock(&fd->lock);
	if (away && !fd->hopeless) {
		sode_conn_fail_lost(file->conn);
		snprintf(info.reason, sizeof(info.reason), "%s", sode_last_error());
	} else if (fd->map == NULL || fd->map->host_only) {
		memcpy(info.reason, fd->reason, sizeof(info.reason));
		info.settling = fd->settling;
	} else {
		info.guard = fd->guard;
		info.extents = fd->map->count;
		info.hole_bytes = fd->hole_bytes;
		info.partition_offset = fd->partition_offset;
	}
	pthread_mutex_unlock(&fd->lock);
	return sode_sized_out(user_info, &info, sizeof(info));
}
