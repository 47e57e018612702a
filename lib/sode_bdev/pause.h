/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * SPDK pauses a subsystem to change it, and whenever a vfio-user client maps memory or dies. It
 * holds back every client's new commands until the outstanding ones have completed. So the bdev
 * wants to know of a pause, and then gives up those that are only waiting.
 */

#ifndef SODE_BDEV_PAUSE_H
#define SODE_BDEV_PAUSE_H

#include <stdint.h>

struct spdk_nvmf_subsystem;
struct sode_pause;

/* The application calls these around a pause, on any threads. Too many at once get NULL. */
struct sode_pause *sode_pause_begin(const struct spdk_nvmf_subsystem *subsystem);
void sode_pause_end(struct sode_pause *pause);

/* For how many ticks a pause of the subsystem has been waiting, or 0. */
uint64_t sode_pause_age(const struct spdk_nvmf_subsystem *subsystem);

#endif
