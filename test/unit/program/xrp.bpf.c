/* SPDX-License-Identifier: BSD-3-Clause */

/* An object laid out as XRP's are: the entry in a named section, and a licence. */

#include "sode/bpf.h"

char licence[] __attribute__((section("license"), used)) = "BSD";

__attribute__((section("prog"))) unsigned int
follow(struct bpf_xrp *context)
{
	context->next_addr[0] = *(unsigned long long *)context->data;
	context->size[0] = 512;
	return 0;
}
