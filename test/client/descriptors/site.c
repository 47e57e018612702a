/* SPDX-License-Identifier: BSD-3-Clause */

#include "site.h"

#include <err.h>
#include <glob.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/vfs.h>

struct site g_site;

void
site_enter(int argc, char **argv)
{
	struct statfs system;

	assert_true(argc == 2 || argc == 4);
	if (argc == 4) {
		g_site.target = (pid_t)spdk_strtol(argv[3], 10);
		assert_ok(sode_connect(argv[2], NULL, &g_rig.conn));
	} else {
		assert_ok(sode_connect_none(&g_rig.conn));
	}
	g_script = rig_load("script", NULL);
	g_world.program = rig_load("walk", NULL);
	g_world.has_descriptors = true;
	assert_return_code(chdir(argv[1]), errno);
	assert_return_code(statfs(".", &system), errno);
	g_site.is_xfs = system.f_type == XFS_SUPER_MAGIC;
}

void
site_leave(void)
{
	sode_program_free(g_world.program);
	sode_program_free(g_script);
	sode_disconnect(g_rig.conn);
}

int
must_open(const char *name, int mode)
{
	int fd = open(name, mode, 0600);

	if (fd < 0) {
		err(1, "%s", name);
	}
	return fd;
}

void
site_write(const char *name, const void *bytes, size_t len, off_t offset)
{
	int fd = must_open(name, O_WRONLY | O_CREAT);

	assert_int_equal(pwrite(fd, bytes, len, offset), len);
	close(fd);
}

struct sode_file *
site_open(const char *name, int mode, uint64_t flags)
{
	struct sode_fd_opts opts = {.size = sizeof(opts), .flags = flags};
	struct sode_file *file = NULL;
	int fd = must_open(name, mode);

	assert_ok(sode_open_fd(g_rig.conn, fd, &opts, &file));
	close(fd);
	return file;
}

struct sode_fd_info
site_info(struct sode_file *file)
{
	struct sode_fd_info info = {.size = sizeof(info)};

	assert_ok(sode_fd_get_info(file, &info));
	return info;
}

void
assert_on_host(struct sode_file *file, const char *text)
{
	struct sode_fd_info info = site_info(file);

	assert_int_equal(info.guard, SODE_FD_GUARD_NONE);
	if (strstr(info.reason, text) == NULL) {
		fail_msg("'%s' lacks '%s'", info.reason, text);
	}
}

void
site_set_immutable(const char *name, bool immutable)
{
	int fd = must_open(name, O_RDONLY), flags = 0;

	assert_return_code(ioctl(fd, FS_IOC_GETFLAGS, &flags), errno);
	flags = immutable ? flags | FS_IMMUTABLE_FL : flags & ~FS_IMMUTABLE_FL;
	assert_return_code(ioctl(fd, FS_IOC_SETFLAGS, &flags), errno);
	close(fd);
}

void
site_forbid(uint32_t call, uint32_t error)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = {SPDK_COUNTOF(code), code};

	assert_return_code(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), errno);
	assert_return_code(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), errno);
}

void
site_make_world(uint64_t seed)
{
	free(g_world.bytes[0]);
	g_world.file_count = 1;
	g_world.bytes[0] = random_bytes(seed, WALK_FILE_SIZE);
	site_write("walk", g_world.bytes[0], WALK_FILE_SIZE, 0);
}

int
site_clear(void **state)
{
	DIR *directory = opendir(".");
	struct dirent *entry;

	for (uint32_t i = 0; i < WALK_FILES; i++) {
		sode_close(g_world.files[i]);
		free(g_world.bytes[i]);
	}
	g_world = (struct walk_world){.program = g_world.program, .has_descriptors = true};
	while (directory != NULL && (entry = readdir(directory)) != NULL) {
		if (entry->d_type == DT_REG && unlink(entry->d_name) != 0) {
			site_set_immutable(entry->d_name, false);
			unlink(entry->d_name);
		}
	}
	return directory != NULL ? closedir(directory) : -1;
}

bool
site_walks_on_device(void)
{
	static uint32_t seed;

	return check_walk(&g_world, walk_simple_shape(seed++), "device").device_hops > 0;
}

static bool
target_has_stopped(void)
{
	char path[64], state = 'R';
	glob_t threads;

	snprintf(path, sizeof(path), "/proc/%d/task/*/stat", g_site.target);
	assert_int_equal(glob(path, 0, NULL, &threads), 0);
	for (size_t i = 0; i < threads.gl_pathc && (i == 0 || state == 'T'); i++) {
		FILE *file = fopen(threads.gl_pathv[i], "r");

		if (file != NULL) {
			assert_int_equal(fscanf(file, "%*s (%*[^)]) %c", &state), 1);
			fclose(file);
		}
	}
	globfree(&threads);
	return state == 'T';
}

void
site_stop_target(void)
{
	time_t start = time(NULL);

	assert_return_code(kill(g_site.target, SIGSTOP), errno);
	while (!target_has_stopped()) {
		assert_patience(start);
		usleep(200);
	}
}

void
site_continue_target(void)
{
	assert_return_code(kill(g_site.target, SIGCONT), errno);
}
