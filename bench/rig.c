/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/rig.h"

#include "bench/failure.h"
#include "bench/shipped.h"
#include "launch/rpc.h"
#include "spdk/string.h"
#include "spdk/util.h"
#include "util/error.h"

/* Room for the volume's metadata: this, and a 64th of the files. */
#define VOLUME_SLACK (32 * BENCH_MIB)
/* What the target and the client may take beside the RAM disks. */
#define PROCESS_MEMORY (512 * BENCH_MIB)

enum export {
	EXPORT_BARE,
	EXPORT_SODE,
};

static const char *const g_exports[] = {[EXPORT_BARE] = "Bare", [EXPORT_SODE] = "Sode", NULL};

static const struct bench_table g_memory_table = {
	"memory",
	"Peak resident memory, in MiB",
	BENCH_MEASURED,
	(const struct bench_column[]){
		{"/transport", "Link"},
		{"/case", "Target's run"},
		{"/ram_disks_mib", "RAM disks"},
		{"/target_mib", "Target, beyond them"},
		{"/client_mib", "Client, so far"},
		{},
	},
};

static uint64_t
bare_bytes(const struct bench_rig *rig, const struct bench_rig_opts *opts)
{
	return opts->no_bare ? BENCH_MIB : opts->bare_bytes ?: rig->disk_bytes;
}

static char *
describe_bdevs(const struct bench_rig *rig, const struct bench_rig_opts *opts)
{
	bool passthru = opts->passthru;

	return spdk_sprintf_alloc(
		"[{\"method\": \"bdev_malloc_create\","
		"  \"params\": {\"name\": \"Bare\", \"block_size\": %d, \"num_blocks\": %lu}},"
		" {\"method\": \"bdev_malloc_create\","
		"  \"params\": {\"name\": \"Ram\", \"block_size\": %d, \"num_blocks\": %lu}},"
		"%s"
		" {\"method\": \"bdev_sode_create\","
		"  \"params\": {\"name\": \"Sode\", \"base_bdev_name\": \"%s\","
		"             \"compiler\": \"%s\"}}]",
		BENCH_BLOCK_SIZE, bare_bytes(rig, opts) / BENCH_BLOCK_SIZE, BENCH_BLOCK_SIZE,
		rig->disk_bytes / BENCH_BLOCK_SIZE,
		passthru ? " {\"method\": \"bdev_passthru_create\","
			   "  \"params\": {\"name\": \"Passthru\", \"base_bdev_name\": \"Ram\"}},"
			 : "",
		passthru ? "Passthru" : "Ram", opts->no_optimiser ? "jit" : "auto");
}

int
bench_rig_start(struct bench_rig *rig, const struct bench_context *context,
		const struct bench_rig_opts *opts)
{
	uint64_t bytes = opts->file_bytes + opts->file_bytes / 64 + VOLUME_SLACK;
	int rc;

	*rig = (struct bench_rig){
		.transport = opts->transport,
		.no_optimiser = opts->no_optimiser,
		.disk_bytes = SPDK_ALIGN_CEIL(bytes, BENCH_MIB),
	};
	if ((rc = bench_require_memory(rig->disk_bytes + bare_bytes(rig, opts) + PROCESS_MEMORY)) !=
		    0 ||
	    (rc = bench_target_start(context, rig->transport, describe_bdevs(rig, opts), g_exports,
				     &rig->child)) != 0 ||
	    (rc = bench_plain_connect(&rig->through,
				      bench_target_address(rig->child, EXPORT_SODE, 0))) != 0) {
		return rc;
	}
	if (!opts->no_bare &&
	    ((rc = bench_plain_connect(&rig->bare,
				       bench_target_address(rig->child, EXPORT_BARE, 0))) != 0 ||
	     (rc = bench_plain_zero_all(&rig->bare)) != 0)) {
		return rc;
	}
	/* Every page of the disks is now resident, so that their size can be taken off the peak. */
	return bench_plain_zero_all(&rig->through);
}

int
bench_rig_connect(struct bench_rig *rig)
{
	/* A figure must not hide a reconnection. */
	struct sode_connect_opts opts = {.size = sizeof(opts), .flags = SODE_CONNECT_ONCE};

	return rig->conn != NULL ? 0
				 : sode_connect(bench_target_address(rig->child, EXPORT_SODE, 1),
						&opts, &rig->conn);
}

int
bench_rig_set_profile(struct bench_rig *rig, const char *profile)
{
	return sode_rpc_set_profile(sode_child_rpc_socket(rig->child), "Sode", profile);
}

int
bench_rig_emulate(struct bench_rig *rig, const struct sode_profile *profile)
{
	char *text = profile != NULL ? sode_profile_text(profile) : NULL;
	int rc = profile != NULL && text == NULL ? -ENOMEM : bench_rig_set_profile(rig, text);

	free(text);
	return rc;
}

int
bench_rig_mount(struct bench_rig *rig)
{
	struct sode_format_opts format = {.size = sizeof(format), .flags = SODE_FORMAT_FORCE};
	int rc;

	bench_plain_close(&rig->through);
	if ((rc = bench_rig_connect(rig)) != 0 || (rc = sode_format(rig->conn, &format)) != 0) {
		return rc;
	}
	return sode_mount(rig->conn, NULL, &rig->volume);
}

int
bench_rig_hand_over(struct bench_rig *rig, const char **target)
{
	int rc = sode_unmount(rig->volume);

	rig->volume = NULL;
	sode_disconnect(rig->conn);
	rig->conn = NULL;
	*target = bench_target_address(rig->child, EXPORT_SODE, 1);
	return rc;
}

int
bench_rig_load_program(struct bench_rig *rig, const char *name, struct sode_program **program)
{
	return bench_shipped_program(rig->conn, name,
				     rig->no_optimiser ? SODE_PROGRAM_NO_OPTIMISER : 0, program);
}

int
bench_rig_report_memory(struct bench_rig *rig, struct bench_report *report, const char *label)
{
	double disks = 2.0 * rig->disk_bytes;
	struct json_object *row;
	uint64_t target, client;
	int rc;

	if ((rc = bench_peak_memory(sode_child_pid(rig->child), &target)) != 0 ||
	    (rc = bench_peak_memory(getpid(), &client)) != 0) {
		return rc;
	}
	row = bench_report_row(report, &g_memory_table);
	bench_put_text(row, "transport", bench_transport_names[rig->transport]);
	bench_put_text(row, "case", label);
	bench_put_number(row, "ram_disks_mib", disks / BENCH_MIB, 0);
	bench_put_number(row, "target_mib", (target - disks) / BENCH_MIB, 0);
	bench_put_number(row, "client_mib", (double)client / BENCH_MIB, 0);
	return 0;
}

int
bench_rig_stop(struct bench_rig *rig, int rc)
{
	struct bench_failure failure = {};

	bench_failure_keep(&failure, rc);
	bench_failure_keep(&failure, sode_unmount(rig->volume));
	sode_disconnect(rig->conn);
	bench_plain_close(&rig->through);
	bench_plain_close(&rig->bare);
	if (rig->child != NULL) {
		bench_failure_keep(&failure, sode_child_stop(rig->child));
	}
	return bench_failure_raise(&failure);
}
