/* SPDX-License-Identifier: BSD-3-Clause */

/* The machine that a benchmark runs on: its cores, its memory and its description. */

#ifndef SODE_BENCH_MACHINE_H
#define SODE_BENCH_MACHINE_H

#include <json-c/json.h>
#include <limits.h>
#include <sched.h>
#include <stdint.h>
#include <sys/types.h>

#define BENCH_MIB (1ULL << 20)

struct bench_cpus {
	int client;
	int target;
	/* For a store's own threads: all the others, or the client's if there are none. */
	cpu_set_t background;
};

/* Takes the last two CPUs that this thread may use. Fails if it has only one. */
int bench_choose_cpus(struct bench_cpus *cpus);

/* Pins this thread, and so the threads and processes that it starts from now on. */
int bench_pin(int cpu);
/* The same to both CPUs, for work that is done while no target runs. */
int bench_pin_both(const struct bench_cpus *cpus);
/* Moves every thread of this process but the caller to the background CPUs. */
int bench_pin_others(const struct bench_cpus *cpus);

/* Fails unless `bytes` are free, so that a run is refused instead of being killed half way. */
int bench_require_memory(uint64_t bytes);

/* The most memory that a process has had resident. */
int bench_peak_memory(pid_t pid, uint64_t *bytes);

/* Makes this process's peak what it has resident now. */
int bench_forget_peak_memory(void);

/* Where the build put something, such as "bpf/kv_get.o". */
void bench_built_path(const char *relative, char path[PATH_MAX]);

/* The report's "hardware" member. */
struct json_object *bench_hardware(const struct bench_cpus *cpus);

#endif
