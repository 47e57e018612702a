/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/files/rocksdb_process.h"

#include <spawn.h>

#include "bench/machine.h"
#include "spdk/stdinc.h"

static int
receive(struct bench_worker *worker, struct bench_worker_reply *reply)
{
	if (TEMP_FAILURE_RETRY(recv(worker->socket, reply, sizeof(*reply), 0)) != sizeof(*reply)) {
		return sode_fail(-EIO, "a database's process died, perhaps at its limit of memory");
	}
	return reply->rc != 0 ? sode_fail(reply->rc, "%s", reply->error) : 0;
}

static int
spawn(struct bench_worker *worker, char *const *argv)
{
	posix_spawn_file_actions_t actions;
	int ends[2], error;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
		return sode_fail(-EIO, "socketpair: %m");
	}
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
	error = posix_spawn(&worker->pid, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (error != 0) {
		close(ends[0]);
		worker->pid = 0;
		return sode_fail(-error, "%s: %s", argv[0], strerror(error));
	}
	worker->socket = ends[0];
	return 0;
}

int
bench_worker_start(struct bench_worker *worker, const char *dir, const char *options,
		   uint32_t records, const char *target)
{
	char program[PATH_MAX], count[16];
	const char *argv[] = {program, dir, options, count, target, NULL};
	struct bench_worker_reply reply;
	int rc;

	bench_built_path("bench/sode_rocksdb_worker", program);
	snprintf(count, sizeof(count), "%u", records);
	if ((rc = bench_cgroup_make(&worker->cgroup) ?: bench_cgroup_enter(&worker->cgroup)) != 0) {
		return rc;
	}
	rc = spawn(worker, (char *const *)argv);
	return bench_cgroup_leave(&worker->cgroup) ?: rc ?: receive(worker, &reply);
}

int
bench_worker_ask(struct bench_worker *worker, const struct bench_worker_order *order,
		 struct bench_worker_reply *reply)
{
	send(worker->socket, order, sizeof(*order), MSG_NOSIGNAL);
	return receive(worker, reply);
}

int
bench_worker_stop(struct bench_worker *worker, int rc)
{
	int status = 0;

	if (worker->pid != 0) {
		close(worker->socket);
		TEMP_FAILURE_RETRY(waitpid(worker->pid, &status, 0));
		worker->pid = 0;
	}
	if (rc == 0 && status != 0) {
		rc = sode_fail(-EIO, "a database's process did not end cleanly");
	}
	return bench_cgroup_remove(&worker->cgroup, rc);
}
