/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_TGT_PAUSE_H
#define SODE_TGT_PAUSE_H

/*
 * Stops the application once its subsystems have had no pause for a moment. A vfio-user client that
 * has just died has one paused and resumed, and SPDK 26.01 crashes if it destroys it in between.
 */
void sode_stop_between_pauses(void);

#endif
