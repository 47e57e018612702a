/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/machine.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "bench/report.h"
#include "spdk/version.h"
#include "util/error.h"

#define FIELD_MAX 256

/* Finds the first "KEY: VALUE" line of a file in /proc. `value` has FIELD_MAX bytes. */
static int
proc_field(const char *path, const char *key, char *value)
{
	FILE *file = fopen(path, "re");
	char line[FIELD_MAX];
	bool found = false;

	if (file == NULL) {
		return sode_fail(-ENOENT, "%s: %m", path);
	}
	while (!found && fgets(line, sizeof(line), file) != NULL) {
		found = strncmp(line, key, strlen(key)) == 0 &&
			sscanf(line, "%*[^:]: %255[^\n]", value) == 1;
	}
	fclose(file);
	return found ? 0 : sode_fail(-ENOENT, "%s has no %s", path, key);
}

static int
proc_bytes(const char *path, const char *key, uint64_t *bytes)
{
	char kib[FIELD_MAX];
	int rc = proc_field(path, key, kib);

	if (rc == 0) {
		*bytes = strtoull(kib, NULL, 10) * 1024;
	}
	return rc;
}

int
bench_choose_cpus(struct bench_cpus *cpus)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) {
		return sode_fail(-EINVAL, "cannot list this process's CPUs: %m");
	}
	if (CPU_COUNT(&allowed) < 2) {
		return sode_fail(-ENODEV, "the client and the target need a CPU each, but this "
					  "process may use only one");
	}
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed)) {
			cpus->client = cpus->target;
			cpus->target = cpu;
		}
	}
	cpus->background = allowed;
	CPU_CLR(cpus->target, &cpus->background);
	if (CPU_COUNT(&allowed) > 2) {
		CPU_CLR(cpus->client, &cpus->background);
	}
	return 0;
}

int
bench_pin_both(const struct bench_cpus *cpus)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpus->client, &set);
	CPU_SET(cpus->target, &set);
	if (sched_setaffinity(0, sizeof(set), &set) != 0) {
		return sode_fail(-EINVAL, "cannot move to CPU %d: %m", cpus->client);
	}
	return 0;
}

int
bench_pin(int cpu)
{
	return bench_pin_both(&(struct bench_cpus){.client = cpu, .target = cpu});
}

int
bench_pin_others(const struct bench_cpus *cpus)
{
	DIR *threads = opendir("/proc/self/task");
	struct dirent *entry;
	int rc = 0;

	if (threads == NULL) {
		return sode_fail(-EIO, "cannot list this process's threads: %m");
	}
	while (rc == 0 && (entry = readdir(threads)) != NULL) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		if (id > 0 && id != gettid() &&
		    sched_setaffinity(id, sizeof(cpus->background), &cpus->background) != 0 &&
		    errno != ESRCH) {
			rc = sode_fail(-EINVAL, "cannot move thread %d to other CPUs: %m", id);
		}
	}
	closedir(threads);
	return rc;
}

int
bench_require_memory(uint64_t bytes)
{
	uint64_t available;
	int rc = proc_bytes("/proc/meminfo", "MemAvailable", &available);

	if (rc == 0 && available < bytes) {
		return sode_fail(-ENOMEM, "this run needs %llu MiB of memory, but %llu are free",
				 bytes / BENCH_MIB, available / BENCH_MIB);
	}
	return rc;
}

int
bench_peak_memory(pid_t pid, uint64_t *bytes)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	return proc_bytes(path, "VmHWM", bytes);
}

int
bench_forget_peak_memory(void)
{
	int fd = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
	int rc = fd >= 0 && write(fd, "5", 1) == 1
			 ? 0
			 : sode_fail(-EIO, "cannot reset this process's peak memory: %m");

	if (fd >= 0) {
		close(fd);
	}
	return rc;
}

struct json_object *
bench_hardware(const struct bench_cpus *cpus)
{
	struct json_object *hardware = json_object_new_object();
	char model[FIELD_MAX];
	struct utsname system;
	double load = 0;

	uname(&system);
	getloadavg(&load, 1);
	/* Arm's cpuinfo names no model. */
	bench_put_text(hardware, "cpu",
		       proc_field("/proc/cpuinfo", "model name", model) == 0 ? model
									     : system.machine);
	bench_put_count(hardware, "cpus", sysconf(_SC_NPROCESSORS_ONLN));
	bench_put_count(hardware, "client_cpu", cpus->client);
	bench_put_count(hardware, "target_cpu", cpus->target);
	bench_put_count(hardware, "memory_mib",
			sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / BENCH_MIB);
	bench_put_text(hardware, "kernel", system.release);
	bench_put_text(hardware, "spdk", SPDK_VERSION_STRING);
	bench_put_number(hardware, "load_at_start", load, 2);
	return hardware;
}

/* Without /proc, opening the path fails with a message that shows it. */
void
bench_built_path(const char *relative, char path[PATH_MAX])
{
	char *self = realpath("/proc/self/exe", NULL);

	snprintf(path, PATH_MAX, "%s/../%s", self != NULL ? dirname(self) : "/proc/self/exe",
		 relative);
	free(self);
}
