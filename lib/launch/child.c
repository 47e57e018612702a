/* SPDX-License-Identifier: BSD-3-Clause */

#include "launch/child.h"

#include "spdk/stdinc.h"

#include <uuid/uuid.h>

#include "launch/config.h"
#include "launch/warden.h"
#include "spdk/config.h"
#include "spdk/string.h"
#include "util/error.h"
#include "util/extension.h"

/* Generous, since a RAM disk of many GiB is touched at start-up. */
#define START_SECONDS 120
#define START_POLL_MS 2

/* Leaves room in a socket's 108 bytes for "/sode-UUID/vfioN.M/cntrl". */
#define MAX_TMPDIR 44

/* How much of the target's output an error message quotes. */
#define MAX_QUOTE 1000

/* Room for the arguments other than extensions, and the NULL that ends them all. */
#define OWN_ARGS 16

struct sode_child {
	pid_t warden;
	pid_t pid;
	char *dir;
	char *rpc_socket;
	struct sode_export *exports;
	uint32_t export_count;
	uint32_t endpoints;
	/* The target's output, or -1 if that goes to standard error. */
	int log_fd;
	/* Keeps others off `port` until the target listens on it, or -1. */
	int port_fd;
	uint16_t port;
};

static int
fail_errno(const char *what)
{
	int rc = -errno;

	return sode_fail(rc, "%s: %s", what, strerror(-rc));
}

static void
child_free(struct sode_child *child)
{
	for (uint32_t i = 0; child->exports && i < child->export_count; i++) {
		struct sode_export *export = &child->exports[i];

		for (uint32_t j = 0; export->vfio && j < child->endpoints; j++) {
			free(export->vfio[j]);
		}
		free(export->vfio);
		free(export->nqn);
		free(export->tcp);
	}
	if (child->log_fd >= 0) {
		close(child->log_fd);
	}
	if (child->port_fd >= 0) {
		close(child->port_fd);
	}
	free(child->exports);
	free(child->rpc_socket);
	free(child->dir);
	free(child);
}

/* Two sockets with SO_REUSEADDR may share a port while only one of them listens. */
static int
reserve_port(struct sode_child *child)
{
	struct sockaddr_in addr = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t len = sizeof(addr);
	int on = 1;

	child->port_fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (child->port_fd < 0 || bind(child->port_fd, (struct sockaddr *)&addr, len) != 0 ||
	    setsockopt(child->port_fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
	    getsockname(child->port_fd, (struct sockaddr *)&addr, &len) != 0) {
		return fail_errno("cannot reserve a loopback port");
	}
	child->port = ntohs(addr.sin_port);
	return 0;
}

/* Only chooses the names. The warden creates the directory, so that it is never without an owner.
 */
static int
name_dir(struct sode_child *child)
{
	const char *parent = getenv("TMPDIR");
	char text[UUID_STR_LEN];
	uuid_t uuid;

	if (!parent || parent[0] != '/' || strlen(parent) > MAX_TMPDIR) {
		parent = P_tmpdir;
	}
	uuid_generate_random(uuid);
	uuid_unparse(uuid, text);
	child->dir = spdk_sprintf_alloc("%s/sode-%s", parent, text);
	child->rpc_socket = child->dir ? spdk_sprintf_alloc("%s/rpc.sock", child->dir) : NULL;
	return child->rpc_socket ? 0 : sode_fail_nomem();
}

static int
name_exports(struct sode_child *child, const struct sode_child_opts *opts)
{
	while (opts->exports[child->export_count]) {
		child->export_count++;
	}
	child->endpoints = opts->endpoints;
	child->exports = calloc(child->export_count + 1, sizeof(*child->exports));
	if (!child->exports) {
		return sode_fail_nomem();
	}
	for (uint32_t i = 0; i < child->export_count; i++) {
		struct sode_export *export = &child->exports[i];

		export->bdev = opts->exports[i];
		export->nqn = spdk_sprintf_alloc("nqn.2016-06.io.spdk:sode%u", i);
		export->vfio = calloc(child->endpoints + 1, sizeof(*export->vfio));
		if (!export->nqn || !export->vfio) {
			return sode_fail_nomem();
		}
		for (uint32_t j = 0; j < child->endpoints; j++) {
			export->vfio[j] = spdk_sprintf_alloc("%s/vfio%u.%u", child->dir, i, j);
			if (!export->vfio[j]) {
				return sode_fail_nomem();
			}
		}
		if (opts->tcp) {
			export->tcp = spdk_sprintf_alloc("tcp://127.0.0.1:%u/%s", child->port,
							 export->nqn);
			if (!export->tcp) {
				return sode_fail_nomem();
			}
		}
	}
	return 0;
}

/* NULL on failure, with errno set. */
static char *
default_program(void)
{
	char *self = realpath("/proc/self/exe", NULL), *program;

	if (!self) {
		return NULL;
	}
	*strrchr(self, '/') = '\0';
	program = spdk_sprintf_alloc("%s/sode_tgt", self);
	free(self);
	return program;
}

static int
last_cpu(void)
{
	int cpu = SPDK_CONFIG_MAX_LCORES - 1;
	cpu_set_t allowed = {};

	sched_getaffinity(0, sizeof(allowed), &allowed);
	while (cpu > 0 && !CPU_ISSET(cpu, &allowed)) {
		cpu--;
	}
	return cpu;
}

static void
append_extensions(char **argv)
{
	while (*argv != NULL) {
		argv++;
	}
	for (uint32_t i = 0; i < sode_extension_count(); i++) {
		*argv++ = "--extension";
		*argv++ = (char *)sode_extension_path(i);
	}
}

static int
spawn(struct sode_child *child, const struct sode_child_opts *opts, const char *config)
{
	char *program = opts->program ? strdup(opts->program) : default_program();
	char config_path[PATH_MAX], cpumask[16];
	char *argv[OWN_ARGS + 2 * SODE_MAX_EXTENSIONS] = {
		program, "--config", config_path, "--rpc-socket", child->rpc_socket, "--cpumask",
		opts->cpumask ? (char *)opts->cpumask : cpumask,
		/* A trace is a file in /dev/shm, which a killed target would leave. */
		"--num-trace-entries=0", opts->verbose ? NULL : "--silence-noticelog"};
	struct sode_warden_opts warden = {
		.dir = child->dir,
		.config_path = config_path,
		.config = config,
		.argv = argv,
		.log_fd = opts->verbose ? STDERR_FILENO : child->log_fd,
	};
	int rc;

	if (!program) {
		return fail_errno("cannot find sode_tgt");
	}
	snprintf(config_path, sizeof(config_path), "%s/config.json", child->dir);
	snprintf(cpumask, sizeof(cpumask), "[%d]", last_cpu());
	append_extensions(argv);
	rc = sode_warden_start(&warden, &child->warden, &child->pid);
	free(program);
	return rc;
}

/* Connects to the RPC socket and sends a request. Returns the connection, or -1. */
static int
send_probe(const struct sode_child *child)
{
	static const char request[] =
		"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"spdk_get_version\"}";
	struct sockaddr_un addr = {.sun_family = AF_UNIX};
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	snprintf(addr.sun_path, sizeof(addr.sun_path), "%s", child->rpc_socket);
	if (fd >= 0 && (connect(fd, (struct sockaddr *)&addr, sizeof(addr)) != 0 ||
			send(fd, request, sizeof(request) - 1, MSG_NOSIGNAL) < 0)) {
		close(fd);
		return -1;
	}
	return fd;
}

static bool
has_exited(pid_t pid)
{
	siginfo_t info = {};

	return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/* SPDK answers no RPC until it has carried out the whole config. Returns 0, -EIO or -ETIMEDOUT. */
static int
wait_until_serving(const struct sode_child *child)
{
	struct pollfd probe = {.fd = -1, .events = POLLIN};
	int rc = -ETIMEDOUT;
	char reply[1024];

	for (int ms = 0; ms < START_SECONDS * 1000 && rc == -ETIMEDOUT; ms += START_POLL_MS) {
		if (probe.fd < 0) {
			probe.fd = send_probe(child);
		}
		if (poll(&probe, 1, START_POLL_MS) > 0) {
			rc = read(probe.fd, reply, sizeof(reply)) > 0 ? 0 : -EIO;
		} else if (has_exited(child->warden)) {
			rc = -EIO;
		}
	}
	if (probe.fd >= 0) {
		close(probe.fd);
	}
	return rc;
}

/* Adds the start of the target's output, where the cause is, to the message. */
static void
quote_log(const struct sode_child *child)
{
	char text[MAX_QUOTE + 1] = "";

	if (child->log_fd >= 0 && pread(child->log_fd, text, MAX_QUOTE, 0) > 0) {
		spdk_str_chomp(text);
		sode_set_error("%s. It said:\n%s", sode_last_error(), text);
	}
}

static int
start(struct sode_child *child, const struct sode_child_opts *opts)
{
	char *config;
	int rc;

	if (!opts->verbose && (child->log_fd = memfd_create("sode_tgt.log", MFD_CLOEXEC)) < 0) {
		return fail_errno("cannot create the target's log");
	}
	if ((opts->tcp && (rc = reserve_port(child))) || (rc = name_dir(child)) ||
	    (rc = name_exports(child, opts)) ||
	    (rc = sode_child_config(opts, child->exports, child->export_count, child->port,
				    &config))) {
		return rc;
	}
	rc = spawn(child, opts, config);
	free(config);
	if (rc != 0) {
		return rc;
	}

	rc = wait_until_serving(child);
	if (rc != 0) {
		sode_warden_stop(child->warden);
		if (rc == -ETIMEDOUT) {
			sode_set_error("the target did not start within %d seconds", START_SECONDS);
		} else {
			sode_set_error("the target failed to start");
		}
		quote_log(child);
	}
	return rc;
}

int
sode_child_start(const struct sode_child_opts *opts, struct sode_child **out)
{
	struct sode_child *child;
	int rc;

	if (!(opts->bdevs || opts->disk) || !opts->exports) {
		return sode_fail(-EINVAL, "a child target needs bdevs or a disk, and exports");
	}
	child = calloc(1, sizeof(*child));
	if (!child) {
		return sode_fail_nomem();
	}
	child->log_fd = child->port_fd = -1;
	rc = start(child, opts);
	if (rc != 0) {
		child_free(child);
		return rc;
	}
	*out = child;
	return 0;
}

int
sode_child_stop(struct sode_child *child)
{
	int rc;

	if (!child) {
		return 0;
	}
	rc = sode_warden_stop(child->warden);
	if (rc != 0) {
		quote_log(child);
	}
	child_free(child);
	return rc;
}

pid_t
sode_child_pid(const struct sode_child *child)
{
	return child->pid;
}

const char *
sode_child_vfio(const struct sode_child *child, uint32_t index, uint32_t endpoint)
{
	return child->exports[index].vfio[endpoint];
}

const char *
sode_child_tcp(const struct sode_child *child, uint32_t index)
{
	return child->exports[index].tcp;
}

const char *
sode_child_rpc_socket(const struct sode_child *child)
{
	return child->rpc_socket;
}
