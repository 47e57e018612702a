/* SPDX-License-Identifier: BSD-3-Clause */

/* In place of lib/resubmit/version.c: a side that speaks the versions in SODE_TEST_WIRE, as 2-9. */

#include <stdlib.h>

#include "resubmit/version.h"

struct sode_wire_versions
sode_wire_versions(void)
{
	const char *text = getenv("SODE_TEST_WIRE");

	if (text == NULL) {
		abort();
	}
	return (struct sode_wire_versions){text[0] - '0', text[2] - '0'};
}
