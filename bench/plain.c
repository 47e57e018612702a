/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/plain.h"

#include "bench/report.h"
#include "spdk/string.h"
#include "spdk/util.h"
#include "util/error.h"

#define KINDS 2
#define WAIT_SECONDS 30
/* The most that one Write Zeroes command can name. */
#define ZERO_BLOCKS 65536

/* The most completions to take before new commands go out. 0 is all that are ready. */
static const uint32_t g_batches[] = {0, 1, 4, 8, 12, 16, 24};

static bool
is_tcp(const struct bench_plain *plain)
{
	return spdk_nvme_ctrlr_get_transport_id(plain->ctrlr)->trtype == SPDK_NVME_TRANSPORT_TCP;
}

static int
parse_target(const char *target, struct spdk_nvme_transport_id *trid)
{
	if (target[0] == '/') {
		spdk_nvme_trid_populate_transport(trid, SPDK_NVME_TRANSPORT_VFIOUSER);
		snprintf(trid->traddr, sizeof(trid->traddr), "%s", target);
		return 0;
	}
	spdk_nvme_trid_populate_transport(trid, SPDK_NVME_TRANSPORT_TCP);
	trid->adrfam = SPDK_NVMF_ADRFAM_IPV4;
	if (sscanf(target, "tcp://%255[^:]:%31[0-9]/%223s", trid->traddr, trid->trsvcid,
		   trid->subnqn) != 3) {
		return sode_fail(-EINVAL, "%s is not tcp://HOST:PORT/NQN", target);
	}
	return 0;
}

static int
create_qpairs(struct bench_plain *plain)
{
	struct spdk_nvme_io_qpair_opts opts;

	spdk_nvme_ctrlr_get_default_io_qpair_opts(plain->ctrlr, &opts, sizeof(opts));
	plain->qpairs[0] = spdk_nvme_ctrlr_alloc_io_qpair(plain->ctrlr, &opts, sizeof(opts));
	opts.delay_cmd_submit = true;
	opts.create_only = is_tcp(plain);
	plain->qpairs[1] = spdk_nvme_ctrlr_alloc_io_qpair(plain->ctrlr, &opts, sizeof(opts));
	if (plain->qpairs[0] == NULL || plain->qpairs[1] == NULL) {
		return sode_fail(-EIO, "cannot create the baseline's queue pairs");
	}
	if (!opts.create_only) {
		return 0;
	}
	plain->group = spdk_nvme_poll_group_create(NULL, NULL);
	if (plain->group == NULL || spdk_nvme_poll_group_add(plain->group, plain->qpairs[1]) != 0 ||
	    spdk_nvme_ctrlr_connect_io_qpair(plain->ctrlr, plain->qpairs[1]) != 0) {
		return sode_fail(-EIO, "cannot create the baseline's poll group");
	}
	return 0;
}

int
bench_plain_connect(struct bench_plain *plain, const char *target)
{
	struct spdk_nvme_transport_id trid = {};
	struct spdk_nvme_ctrlr_opts opts;
	int rc = parse_target(target, &trid);

	if (rc != 0) {
		return rc;
	}
	spdk_nvme_ctrlr_get_default_ctrlr_opts(&opts, sizeof(opts));
	/* So that the baseline need not poll its admin queue. */
	opts.keep_alive_timeout_ms = 0;
	/* With the process's own, SPDK would hand out a controller that is connected already. */
	snprintf(opts.hostnqn, sizeof(opts.hostnqn), "nqn.2016-06.io.spdk:plain-%08x",
		 arc4random());
	plain->ctrlr = spdk_nvme_connect(&trid, &opts, sizeof(opts));
	if (plain->ctrlr == NULL) {
		return sode_fail(-ECONNREFUSED, "the baseline cannot connect to %s", target);
	}
	plain->ns = spdk_nvme_ctrlr_get_ns(plain->ctrlr,
					   spdk_nvme_ctrlr_get_first_active_ns(plain->ctrlr));
	if (plain->ns == NULL) {
		return sode_fail(-ENODEV, "%s has no namespace", target);
	}
	return create_qpairs(plain);
}

void
bench_plain_close(struct bench_plain *plain)
{
	for (size_t i = 0; i < KINDS; i++) {
		spdk_nvme_ctrlr_free_io_qpair(plain->qpairs[i]);
	}
	if (plain->group != NULL) {
		spdk_nvme_poll_group_destroy(plain->group);
	}
	if (plain->ctrlr != NULL) {
		spdk_nvme_detach(plain->ctrlr);
	}
	*plain = (struct bench_plain){};
}

uint32_t
bench_plain_tunings(uint32_t in_flight)
{
	uint32_t batches = 1;

	while (batches < SPDK_COUNTOF(g_batches) && g_batches[batches] <= in_flight) {
		batches++;
	}
	return KINDS * batches;
}

void
bench_plain_put_tuning(const struct bench_plain *plain, uint32_t tuning, struct json_object *object)
{
	static const char *const vfio[KINDS] = {"doorbell at once", "delayed doorbell"};
	static const char *const tcp[KINDS] = {"own socket", "poll group"};

	bench_put_text(object, "queue_pair", (is_tcp(plain) ? tcp : vfio)[tuning % KINDS]);
	bench_put_count(object, "completion_batch", g_batches[tuning / KINDS]);
}

static int
submitted(int rc)
{
	return rc == 0 ? 0 : sode_fail(rc, "cannot submit a plain command: %s", spdk_strerror(-rc));
}

static void
count_command(struct bench_plain *plain, uint32_t len)
{
	plain->traffic.commands++;
	plain->traffic.bytes += sizeof(struct spdk_nvme_cmd) + sizeof(struct spdk_nvme_cpl) + len;
}

int
bench_plain_read(struct bench_plain *plain, uint32_t tuning, void *buf, uint32_t len,
		 uint64_t address, spdk_nvme_cmd_cb done, void *arg)
{
	count_command(plain, len);
	return submitted(spdk_nvme_ns_cmd_read(plain->ns, plain->qpairs[tuning % KINDS], buf,
					       address / BENCH_BLOCK_SIZE, len / BENCH_BLOCK_SIZE,
					       done, arg, 0));
}

int
bench_plain_start_write(struct bench_plain *plain, uint32_t tuning, void *buf, uint32_t len,
			uint64_t address, spdk_nvme_cmd_cb done, void *arg)
{
	count_command(plain, len);
	return submitted(spdk_nvme_ns_cmd_write(plain->ns, plain->qpairs[tuning % KINDS], buf,
						address / BENCH_BLOCK_SIZE, len / BENCH_BLOCK_SIZE,
						done, arg, 0));
}

static void
qpair_lost(struct spdk_nvme_qpair *qpair, void *arg)
{
	/* The poll returns the error. */
}

int
bench_plain_poll(struct bench_plain *plain, uint32_t tuning)
{
	uint32_t kind = tuning % KINDS, batch = g_batches[tuning / KINDS];
	int64_t rc =
		kind == 1 && plain->group != NULL
			? spdk_nvme_poll_group_process_completions(plain->group, batch, qpair_lost)
			: spdk_nvme_qpair_process_completions(plain->qpairs[kind], batch);

	return rc >= 0 ? 0 : sode_fail(-ENOTCONN, "the baseline lost the target");
}

int
bench_plain_status(const struct spdk_nvme_cpl *cpl)
{
	if (spdk_nvme_cpl_is_error(cpl)) {
		return sode_fail(-EIO, "a plain command failed: %s",
				 spdk_nvme_cpl_get_status_string(&cpl->status));
	}
	return 0;
}

static void
wake(void *arg, const struct spdk_nvme_cpl *cpl)
{
	struct bench_plain *plain = arg;

	plain->waiting = false;
	plain->status = bench_plain_status(cpl);
}

/* Waits for a command on the first queue pair. `rc` is what submitting it returned. */
static int
wait_for(struct bench_plain *plain, int rc)
{
	uint64_t deadline = spdk_get_ticks() + WAIT_SECONDS * spdk_get_ticks_hz();

	plain->waiting = true;
	for (rc = submitted(rc); rc == 0 && plain->waiting;) {
		if (spdk_get_ticks() > deadline) {
			return sode_fail(-ETIMEDOUT, "a plain write took more than %d seconds",
					 WAIT_SECONDS);
		}
		rc = bench_plain_poll(plain, 0);
	}
	return rc != 0 ? rc : plain->status;
}

int
bench_plain_write(struct bench_plain *plain, void *buf, uint32_t len, uint64_t address)
{
	return wait_for(plain, spdk_nvme_ns_cmd_write(plain->ns, plain->qpairs[0], buf,
						      address / BENCH_BLOCK_SIZE,
						      len / BENCH_BLOCK_SIZE, wake, plain, 0));
}

int
bench_plain_zero_all(struct bench_plain *plain)
{
	uint64_t blocks = spdk_nvme_ns_get_num_sectors(plain->ns);
	int rc = 0;

	for (uint64_t block = 0; rc == 0 && block < blocks; block += ZERO_BLOCKS) {
		rc = wait_for(plain,
			      spdk_nvme_ns_cmd_write_zeroes(plain->ns, plain->qpairs[0], block,
							    spdk_min(ZERO_BLOCKS, blocks - block),
							    wake, plain, 0));
	}
	return rc;
}
