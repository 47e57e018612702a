/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The baseline: pipelined plain commands on the bare disk, and the program's faster native build.
 * It is a variant of one slot, whose request is a pass over some chunks.
 */

#ifndef SODE_BENCH_SCAN_STREAM_H
#define SODE_BENCH_SCAN_STREAM_H

#include "bench/scan/dataset.h"

/* Four of bench_plain's tunings, at each of five depths. */
#define BENCH_STREAM_TUNINGS 20

/* Writes a read's data to the disk. Free the variant even if this fails. */
int bench_stream_create(struct bench_plain *plain, struct bench_dataset *dataset,
			struct bench_variant **variant);
void bench_stream_free(struct bench_variant *variant);

/* Sets the length of the passes to come. */
void bench_stream_set_chunks(struct bench_variant *variant, uint32_t chunks);

/* Adds what its tuning does to a report's object. */
void bench_stream_put_tuning(struct bench_variant *variant, struct json_object *object);

#endif
