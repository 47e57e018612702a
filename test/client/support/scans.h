/* SPDX-License-Identifier: BSD-3-Clause */

/* Scans by programs/churn.bpf.c, and what they should put out. */

#ifndef SODE_TEST_SCANS_H
#define SODE_TEST_SCANS_H

#include "../programs/churn.h"
#include "rig.h"
#include "sode/scan.h"

#define SCAN_DATA_SIZE ((3U << 20) + 777)

/* Every placement of a scan. */
extern const char *const g_scan_placements[5];

/* SCAN_DATA_SIZE random bytes, and a file of several extents that holds them. */
extern uint8_t *g_data;
extern struct sode_file *g_data_file;
extern struct sode_program *g_churn;

/* These set and free g_data and g_churn alone, and need no volume. */
void scans_load(void);
void scans_unload(void);

/* cmocka fixtures, for after rig_start() and in place of rig_teardown(). */
void scans_setup(void);
int scans_teardown(void **state);

/* A scan of all of g_data: a read of g_data_file, or a write to `file`. It has no output set. */
struct sode_scan churn_read(const struct churn_params *params, uint32_t chunk_size,
			    const char *placement);
struct sode_scan churn_write(struct sode_file *file, const struct churn_params *params,
			     uint32_t chunk_size, const char *placement);

/* What a scan of g_data should put out, from malloc(). */
uint8_t *churn_model(const struct sode_scan *scan, size_t *len);

/* Runs a read into a buffer of just the right size, and checks every byte. */
void check_read(struct sode_scan *scan);

#endif
