/* SPDX-License-Identifier: BSD-3-Clause */

#include "resubmit/version.h"

struct sode_wire_versions
sode_wire_versions(void)
{
	return (struct sode_wire_versions){SODE_WIRE_OLDEST, SODE_WIRE_VERSION};
}
