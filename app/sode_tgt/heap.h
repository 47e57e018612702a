/* SPDX-License-Identifier: BSD-3-Clause */

/* SPDK's heap at the end of a target's life. */

#ifndef SODE_TGT_HEAP_H
#define SODE_TGT_HEAP_H

/* From now on, what is freed in SPDK's heap stays as it is until the process ends. */
void sode_heap_abandon(void);

#endif
