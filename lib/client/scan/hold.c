/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/scan/hold.h"

static sode_hold_fn g_hold;

void
sode_scan_set_hold(sode_hold_fn hold)
{
	g_hold = hold;
}
