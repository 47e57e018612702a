/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/gauge.h"

#include "client/env.h"
#include "client/transfer.h"
#include "spdk/util.h"

#define SHORT_REPLY 512
#define LONG_REPLY 4096

static void
keep_least(atomic_uint *least, uint64_t ticks)
{
	uint64_t ns = spdk_min(ticks, UINT32_MAX) * SPDK_SEC_TO_NSEC / spdk_get_ticks_hz();

	if (ns > 0 && (*least == 0 || ns < *least)) {
		*least = spdk_min(ns, UINT32_MAX / 2);
	}
}

void
sode_gauge_hear(struct sode_gauge *gauge, const struct sode_wire_hello *hello, uint64_t ticks)
{
	keep_least(&gauge->greeting_ns, ticks);
	gauge->model_round_trip_ns = hello->round_trip_ns;
	gauge->model_byte_ps = hello->byte_ps;
}

static int
time_burst(struct sode_link *link, uint32_t reply_len, uint32_t patience_ms, atomic_uint *least)
{
	struct sode_transfer transfers[SODE_GAUGE_BURST];
	uint64_t start = spdk_get_ticks();
	uint8_t reply[LONG_REPLY];
	int rc = 0;

	for (size_t i = 0; i < SODE_GAUGE_BURST; i++) {
		sode_transfer_command(&transfers[i],
				      &(struct sode_wire_cmd){.opcode = SODE_OP_HELLO}, reply,
				      reply_len);
		sode_link_begin(link, &transfers[i]);
	}
	for (size_t i = 0; i < SODE_GAUGE_BURST; i++) {
		int status = sode_link_wait(link, &transfers[i], patience_ms);

		rc = rc != 0 ? rc : status;
	}
	if (rc == 0) {
		keep_least(least, spdk_get_ticks() - start);
	}
	return rc;
}

int
sode_gauge_measure(struct sode_gauge *gauge, struct sode_link *link, uint32_t patience_ms)
{
	int rc = time_burst(link, SHORT_REPLY, patience_ms, &gauge->burst_ns);

	return rc != 0 ? rc : time_burst(link, LONG_REPLY, patience_ms, &gauge->long_burst_ns);
}

void
sode_gauge_read(const struct sode_gauge *gauge, struct sode_estimates *estimates)
{
	uint64_t burst_ns = gauge->burst_ns, long_burst_ns = gauge->long_burst_ns;
	uint64_t extra_ns = long_burst_ns - spdk_min(burst_ns, long_burst_ns);

	estimates->least_round_trip_ns = gauge->greeting_ns + gauge->model_round_trip_ns;
	estimates->command_ns = (uint32_t)(burst_ns / SODE_GAUGE_BURST);
	estimates->byte_ps =
		(uint32_t)(extra_ns * 1000 / SODE_GAUGE_BURST / (LONG_REPLY - SHORT_REPLY)) +
		gauge->model_byte_ps;
}
