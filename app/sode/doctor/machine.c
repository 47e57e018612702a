/* SPDX-License-Identifier: BSD-3-Clause */

#include <glob.h>
#include <liburing.h>

#include "doctor.h"
#include "spdk/nvme.h"
#include "spdk/stdinc.h"
#include "stats/events.h"

/* A target with one reactor at its fullest, and a client. */
#define LEAST_MEMORY_MIB 512
/* The heaps of those two, and the address space of a few queues. */
#define LEAST_ADDRESS_SPACE_GIB 4
#define LEAST_FILES 1024

/* The first line of a file of the kernel's, or nothing. It lasts until the next call. */
static const char *
first_line(const char *path)
{
	static char line[256];
	FILE *file = fopen(path, "re");

	if (file == NULL || fgets(line, sizeof(line), file) == NULL) {
		line[0] = '\0';
	}
	if (file != NULL) {
		fclose(file);
	}
	line[strcspn(line, "\n")] = '\0';
	return line;
}

static uint64_t
meminfo(const char *key)
{
	FILE *file = fopen("/proc/meminfo", "re");
	uint64_t value = 0;
	char line[128];

	while (file != NULL && fgets(line, sizeof(line), file) != NULL) {
		if (strncmp(line, key, strlen(key)) == 0) {
			value = strtoull(line + strlen(key), NULL, 10);
		}
	}
	if (file != NULL) {
		fclose(file);
	}
	return value;
}

static size_t
count_paths(const char *pattern)
{
	glob_t found = {};
	size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;

	globfree(&found);
	return count;
}

static void
check_cpus(void)
{
	const char *governor = first_line("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor");
	cpu_set_t cpus = {};

	sched_getaffinity(0, sizeof(cpus), &cpus);
	if (CPU_COUNT(&cpus) == 1) {
		doctor_say(DOCTOR_WARN, "CPUs",
			   "give each reactor a CPU, or set SODE_REST_AFTER_US=10 for the target",
			   "only one, which a target would have to share with its clients");
	} else {
		doctor_ok("CPUs", "%d", CPU_COUNT(&cpus));
	}
	if (governor[0] != '\0' && strcmp(governor, "performance") != 0) {
		doctor_say(DOCTOR_NOTE, "CPUs",
			   "for steady latency, cpupower frequency-set -g performance",
			   "the frequency governor is %s", governor);
	}
}

static void
check_memory(void)
{
	uint64_t mib = meminfo("MemAvailable:") >> 10;

	if (mib < LEAST_MEMORY_MIB) {
		doctor_say(DOCTOR_WARN, "memory",
			   "free 512 MiB for a target and a client, and more for RAM disks",
			   "only %" PRIu64 " MiB are available", mib);
	} else {
		doctor_ok("memory", "%" PRIu64 " MiB are available", mib);
	}
	if (strstr(first_line("/sys/kernel/mm/transparent_hugepage/enabled"), "[never]") != NULL) {
		doctor_say(DOCTOR_WARN, "memory",
			   "echo madvise > /sys/kernel/mm/transparent_hugepage/enabled",
			   "transparent huge pages are off, and scans ask for them");
	}
}

static void
check_limits(void)
{
	struct rlimit files = {}, space = {};

	getrlimit(RLIMIT_NOFILE, &files);
	getrlimit(RLIMIT_AS, &space);
	if (files.rlim_cur < LEAST_FILES) {
		doctor_say(DOCTOR_WARN, "limits", "ulimit -n 1024, or LimitNOFILE in a unit",
			   "only %ju files may be open, and each queue over TCP takes one",
			   (uintmax_t)files.rlim_cur);
	}
	if (space.rlim_cur >> 30 < LEAST_ADDRESS_SPACE_GIB) {
		doctor_say(DOCTOR_WARN, "limits",
			   "ulimit -v unlimited, and limit memory with a cgroup instead",
			   "the address space is limited to %ju MiB, and SODE reserves far more "
			   "than it uses",
			   (uintmax_t)space.rlim_cur >> 20);
	}
}

static void
check_io_uring(void)
{
	struct io_uring ring;
	int rc = io_uring_queue_init(1, &ring, 0);

	if (rc == 0) {
		io_uring_queue_exit(&ring);
		doctor_ok("io_uring", "works");
	} else {
		doctor_say(DOCTOR_WARN, "io_uring",
			   "allow it in kernel.io_uring_disabled and any seccomp profile, or serve "
			   "files with bdev_aio",
			   "%s, so bdev_uring cannot start", strerror(-rc));
	}
}

/* Only a base on a local drive, under SPDK's own driver, needs these. */
static void
check_drives(void)
{
	uint64_t mib = meminfo("HugePages_Free:") * meminfo("Hugepagesize:") >> 10;

	if (mib == 0) {
		doctor_say(DOCTOR_NOTE, "hugepages",
			   "only for sode_tgt --hugepages: sysctl vm.nr_hugepages=1024",
			   "none are free");
	} else {
		doctor_ok("hugepages", "%" PRIu64 " MiB are free", mib);
	}
	if (count_paths("/sys/kernel/iommu_groups/*") == 0) {
		doctor_say(DOCTOR_NOTE, "IOMMU",
			   "only for a drive under SPDK's driver: enable it in the firmware and "
			   "the kernel",
			   "there is none");
	} else {
		doctor_ok("IOMMU", "is on");
	}
}

static void
check_rdma(void)
{
	size_t devices = count_paths("/sys/class/infiniband/*");

	if (devices > 0 && !spdk_nvme_transport_available_by_name("RDMA")) {
		doctor_say(DOCTOR_NOTE, "RDMA",
			   "to use it, build SPDK --with-rdma and SODE --with-spdk",
			   "the machine has it, but this build does not");
	} else if (devices > 0) {
		doctor_ok("RDMA", "the machine and this build have it");
	}
}

static void
check_counters(void)
{
	const struct sode_event_set *events = sode_events();

	if (sode_event_set_is_empty(events)) {
		doctor_say(DOCTOR_NOTE, "counters", NULL, "statistics will lack them: %s",
			   events->reason);
	} else {
		doctor_ok("counters", "%s can be counted", events->names[0]);
	}
}

void
doctor_check_machine(void)
{
	check_cpus();
	check_memory();
	check_limits();
	check_io_uring();
	check_drives();
	check_rdma();
	check_counters();
}
