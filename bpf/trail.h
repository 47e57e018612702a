/* SPDX-License-Identifier: BSD-3-Clause */

/* For programs that keep their reads within a trail's room. */

#ifndef SODE_BPF_TRAIL_H
#define SODE_BPF_TRAIL_H

/* No read adds more to the trail beside its bytes: see SODE_TRAIL_ENTRY_SIZE(). */
#define TRAIL_OVERHEAD 24

#endif
