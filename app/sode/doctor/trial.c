/* SPDX-License-Identifier: BSD-3-Clause */

/* The checks that run a real program. It sums a namespace's first page, which any bytes suit. */

#include <errno.h>
#include <string.h>

#include "bpf/scans.h"
#include "doctor.h"
#include "launch/child.h"
#include "resubmit/version.h"
#include "sode/scan.h"
#include "sode/zone.h"
#include "store/loader.h"

#define PAGE 4096

#define BDEVS                                                                                      \
	"[" SODE_CHILD_SMALL_POOL ", {\"method\": \"bdev_malloc_create\","                         \
	"  \"params\": {\"name\": \"Base0\", \"block_size\": 512, \"num_blocks\": 2048}},"         \
	" {\"method\": \"bdev_sode_create\","                                                      \
	"  \"params\": {\"name\": \"Sode0\", \"base_bdev_name\": \"Base0\"}}]"

SODE_EMBED_PROGRAM(stats64);

static int
load(struct sode_conn *conn, struct sode_program **program)
{
	struct sode_program_opts opts = {
		.size = sizeof(opts), .name = "stats64.o", .flags = SODE_PROGRAM_SCAN};

	return sode_program_load(conn, stats64_start, stats64_end - stats64_start, &opts, program);
}

static int
connect_once(const struct cli_args *args, const char *target, struct sode_conn **conn)
{
	struct sode_init_opts init = {.size = sizeof(init),
				      .flags = args->text[OPT_VERBOSE] ? SODE_INIT_VERBOSE : 0};
	struct sode_connect_opts opts = {.size = sizeof(opts), .flags = SODE_CONNECT_ONCE};
	int rc = sode_init(&init);

	return rc != 0 && rc != -EALREADY ? rc : sode_connect(target, &opts, conn);
}

static int
run_on_device(struct sode_conn *conn)
{
	struct sode_stats_result result;
	struct sode_scan scan = {.size = sizeof(scan),
				 .length = PAGE,
				 .chunk_size = PAGE,
				 .output = &result,
				 .output_size = sizeof(result),
				 .placement = "device"};
	int rc = load(conn, &scan.program) ?: sode_open_raw(conn, 0, PAGE, &scan.file) ?: sode_scan(&scan);

	sode_close(scan.file);
	sode_program_free(scan.program);
	return rc;
}

/* Returns whether programs can be loaded at all. */
static bool
check_compilers(void)
{
	struct sode_program *program;

	if (load(NULL, &program) != 0) {
		doctor_say(DOCTOR_FAIL, "prover",
			   "let this process run a child from a memfd (vm.memfd_noexec), and check "
			   "any SODE_PROOF_DIR",
			   "%s", sode_last_error());
		return false;
	}
	doctor_ok("prover", "proves a program");
	if (sode_program_optimise(program) == 0) {
		doctor_ok("optimiser", "compiles it");
	} else {
		doctor_say(DOCTOR_WARN, "optimiser",
			   "install libllvm19, and use a build that has LLVM",
			   "scans will be slower: %s", sode_last_error());
	}
	sode_program_free(program);
	return true;
}

void
doctor_check_installation(const struct cli_args *args)
{
	struct sode_child_opts opts = {
		.bdevs = BDEVS,
		.exports = (const char *const[]){"Sode0", NULL},
		.endpoints = 1,
		.verbose = args->text[OPT_VERBOSE] != NULL,
	};
	struct sode_child *child = NULL;
	struct sode_conn *conn = NULL;

	if (!check_compilers()) {
		return;
	}
	if (sode_child_start(&opts, &child) != 0) {
		doctor_say(DOCTOR_FAIL, "sode_tgt",
			   "mend that, and keep sode_tgt in the same directory as sode", "%s",
			   sode_last_error());
	} else if (connect_once(args, sode_child_vfio(child, 0, 0), &conn) != 0 ||
		   run_on_device(conn) != 0) {
		doctor_say(DOCTOR_FAIL, "sode_tgt", "mend that, or see more with --verbose",
			   "it starts, but: %s", sode_last_error());
	} else {
		doctor_ok("sode_tgt", "starts, and runs it");
	}
	sode_disconnect(conn);
	sode_child_stop(child);
}

static const char *
fix_for_connecting(int rc)
{
	switch (rc) {
	case -ENOKEY:
	case -EKEYREJECTED:
		return "give the keys that the target has for this host, after a ? in the address";
	case -EBUSY:
		return "an endpoint serves one client: use another, or add a listener";
	case -EPROTO:
		return "export a SODE bdev there, of a release that shares a wire version with "
		       "this one";
	case -EINVAL:
		return "correct the address";
	default:
		return "start the target, and check its listeners, its list of hosts and any "
		       "firewall";
	}
}

static void
check_namespace(struct sode_conn *conn, const struct sode_conn_info *info)
{
	struct sode_emulation emulation = {.size = sizeof(emulation)};

	doctor_ok("link", "reaches a namespace of %ju MiB", (uintmax_t)info->capacity >> 20);
	if (info->wire_version < SODE_WIRE_VERSION) {
		doctor_say(DOCTOR_NOTE, "wire", "upgrade the target when it suits",
			   "version %u, where this client has %u", info->wire_version,
			   SODE_WIRE_VERSION);
	} else {
		doctor_ok("wire", "version %u", info->wire_version);
	}
	if (!info->can_flush) {
		doctor_say(DOCTOR_WARN, "flush",
			   "for a volume, use a base that can be flushed or has no volatile cache",
			   "the base has none, so a sync may not survive a power cut");
	}
	if (sode_conn_get_emulation(conn, &emulation) == 0 && emulation.active) {
		doctor_say(DOCTOR_WARN, "profile", DOCTOR_FIX_PROFILE,
			   "the target is emulating a device");
	}
}

static void
check_pushdown(struct sode_conn *conn, const struct sode_conn_info *info)
{
	struct sode_zones_info zones = {.size = sizeof(zones)};
	int rc;

	if (info->pushdown_off) {
		doctor_say(DOCTOR_WARN, "pushdown", DOCTOR_FIX_PUSHDOWN, "is off");
	} else if (sode_conn_get_zones(conn, &zones) == 0) {
		doctor_say(DOCTOR_NOTE, "pushdown", NULL,
			   "was not tried, since zones may be empty");
	} else if ((rc = run_on_device(conn)) == 0) {
		doctor_ok("pushdown", "the target runs a program");
	} else if (rc == -ENOSYS) {
		doctor_say(DOCTOR_NOTE, "pushdown",
			   "see that allowed_programs has your programs' hashes", "%s",
			   sode_last_error());
	} else {
		doctor_say(DOCTOR_FAIL, "pushdown",
			   "read the target's log, and run sode doctor on its machine", "%s",
			   sode_last_error());
	}
}

void
doctor_check_link(const struct cli_args *args)
{
	struct sode_conn_info info = {.size = sizeof(info)};
	struct sode_conn *conn = NULL;
	int rc = connect_once(args, args->text[OPT_TARGET], &conn)
			 ?: sode_conn_get_info(conn, &info);

	if (rc != 0) {
		doctor_say(DOCTOR_FAIL, "link", fix_for_connecting(rc), "%s", sode_last_error());
	} else {
		check_namespace(conn, &info);
		check_pushdown(conn, &info);
	}
	sode_disconnect(conn);
}
