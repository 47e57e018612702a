/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/spark/driver.h"

#include <spawn.h>

#include "spdk/stdinc.h"
#include "spdk/util.h"
#include "util/error.h"

/* The targets have up to half of the CPUs. The driver inherits them all. */
static int
share_out_cpus(struct spark_driver *driver, const struct bench_cpus *cpus)
{
	cpu_set_t all = cpus->background;

	CPU_SET(cpus->client, &all);
	CPU_SET(cpus->target, &all);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &all)) {
			driver->cpus[driver->cpu_count++] = cpu;
		}
	}
	driver->target_cpus = spdk_min(driver->cpu_count / 2, SPARK_MAX_TARGETS);
	if (sched_setaffinity(0, sizeof(all), &all) != 0) {
		return sode_fail(-EINVAL, "cannot move to every CPU: %m");
	}
	return 0;
}

int
spark_driver_start(struct spark_driver *driver, const struct bench_context *context)
{
	char program[PATH_MAX];
	char *argv[] = {program, context->verbose ? "--verbose" : NULL, NULL};
	posix_spawn_file_actions_t actions;
	int ends[2], error, rc;

	bench_built_path("bench/spark_driver", program);
	if (access(program, X_OK) != 0) {
		return sode_fail(-ENOENT,
				 "the spark suite runs only from a checkout's build: %s: %m",
				 program);
	}
	if ((rc = share_out_cpus(driver, &context->cpus)) != 0) {
		return rc;
	}
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
		return sode_fail(-EIO, "socketpair: %m");
	}
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
	error = posix_spawn(&driver->pid, program, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (error != 0 || (driver->link = fdopen(ends[0], "r")) == NULL) {
		close(ends[0]);
		return sode_fail(-EIO, "%s: %s", program, strerror(error ?: ENOMEM));
	}
	return 0;
}

int
spark_driver_ask(struct spark_driver *driver, const char *order, struct json_object *arguments)
{
	struct json_object *error;
	const char *text;
	char *line = NULL;
	size_t len;

	bench_put_text(arguments, "order", order);
	text = json_object_to_json_string_length(arguments, JSON_C_TO_STRING_PLAIN, &len);
	send(fileno(driver->link), text, len, MSG_NOSIGNAL);
	send(fileno(driver->link), "\n", 1, MSG_NOSIGNAL);
	json_object_put(arguments);

	json_object_put(driver->reply);
	driver->reply = getline(&line, &len, driver->link) > 0 ? json_tokener_parse(line) : NULL;
	free(line);
	if (driver->reply == NULL) {
		return sode_fail(-EIO, "Spark's driver died: --verbose shows its log");
	}
	error = json_object_object_get(driver->reply, "error");
	return error != NULL ? sode_fail(-EIO, "%s", json_object_get_string(error)) : 0;
}

int
spark_driver_stop(struct spark_driver *driver, int rc)
{
	int status = 0;

	json_object_put(driver->reply);
	if (driver->link != NULL) {
		fclose(driver->link);
	}
	if (driver->pid != 0) {
		TEMP_FAILURE_RETRY(waitpid(driver->pid, &status, 0));
	}
	return rc == 0 && status != 0 ? sode_fail(-EIO, "Spark's driver did not end cleanly") : rc;
}
