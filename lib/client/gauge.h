/* SPDX-License-Identifier: BSD-3-Clause */

/* What the link costs when it is idle, measured with greetings, which no profile delays. */

#ifndef SODE_CLIENT_GAUGE_H
#define SODE_CLIENT_GAUGE_H

#include "client/link.h"

/* The commands of a burst, and so the small buffers that its link needs. */
#define SODE_GAUGE_BURST 16

/* All zeros knows nothing. One thread measures, and any may read. */
struct sode_gauge {
	/* The least seen, in nanoseconds: one greeting, a burst, and a burst of long replies. */
	atomic_uint greeting_ns;
	atomic_uint burst_ns;
	atomic_uint long_burst_ns;
	/* What the target's profile adds. */
	atomic_uint model_round_trip_ns;
	atomic_uint model_byte_ps;
};

/* Takes a greeting, and how long it took, or 0 if that is not known. */
void sode_gauge_hear(struct sode_gauge *gauge, const struct sode_wire_hello *hello, uint64_t ticks);

/* Times a burst of each kind. Returns what sode_link_run() does. */
int sode_gauge_measure(struct sode_gauge *gauge, struct sode_link *link, uint32_t patience_ms);

/* Sets the estimates' costs of an idle link. */
void sode_gauge_read(const struct sode_gauge *gauge, struct sode_estimates *estimates);

#endif
