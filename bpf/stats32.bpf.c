/* SPDX-License-Identifier: BSD-3-Clause */

/* λ-IO's Stats32: the maximum, minimum and sum of 32-bit integers. */

#include "bpf/stats.h"

SODE_DEFINE_STATS(stats32, int)
