/* SPDX-License-Identifier: BSD-3-Clause */

/* The baselines' link to a namespace: SPDK's NVMe driver, with nothing of SODE in between. */

#ifndef SODE_BENCH_PLAIN_H
#define SODE_BENCH_PLAIN_H

#include "bench/measure.h"
#include "spdk/nvme.h"

#define BENCH_BLOCK_SIZE 512

/* Zeros mean not connected. */
struct bench_plain {
	struct spdk_nvme_ctrlr *ctrlr;
	struct spdk_nvme_ns *ns;
	/*
	 * Batching is fixed when a queue pair is made, so there is one of each kind. The second
	 * delays its doorbell over vfio-user. TCP always delays, so there it waits in `group`.
	 */
	struct spdk_nvme_qpair *qpairs[2];
	struct spdk_nvme_poll_group *group;
	struct bench_traffic traffic;
	/* The blocking call under way. */
	bool waiting;
	int status;
};

/* `target` is from sode_child_vfio() or sode_child_tcp(). Close `plain` even if this fails. */
int bench_plain_connect(struct bench_plain *plain, const char *target);
void bench_plain_close(struct bench_plain *plain);

/* These block. Addresses and lengths are in bytes, of whole blocks, and `buf` is SPDK's memory. */
int bench_plain_write(struct bench_plain *plain, void *buf, uint32_t len, uint64_t address);
int bench_plain_zero_all(struct bench_plain *plain);

/* How many tunings are worth trying, from 0, with so many requests in flight. */
uint32_t bench_plain_tunings(uint32_t in_flight);

/* Adds what a tuning does to a report's object. */
void bench_plain_put_tuning(const struct bench_plain *plain, uint32_t tuning,
			    struct json_object *object);

/* Each starts a command. Poll for it with the same tuning. */
int bench_plain_read(struct bench_plain *plain, uint32_t tuning, void *buf, uint32_t len,
		     uint64_t address, spdk_nvme_cmd_cb done, void *arg);
int bench_plain_start_write(struct bench_plain *plain, uint32_t tuning, void *buf, uint32_t len,
			    uint64_t address, spdk_nvme_cmd_cb done, void *arg);
int bench_plain_poll(struct bench_plain *plain, uint32_t tuning);

/* 0, or -EIO with the message set. */
int bench_plain_status(const struct spdk_nvme_cpl *cpl);

#endif
