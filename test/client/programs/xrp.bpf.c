/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Follows a linked list, as a program for XRP would: it declares the context for itself, sits in a
 * named section, and never sets `size`. A node starts with its successor's offset and a value.
 */

struct bpf_xrp {
	int done;
	unsigned long long next_addr[16];
	unsigned long long size[16];
	char *data;
	char *scratch;
};

char g_license[] __attribute__((section("license"), used)) = "Dual BSD/GPL";

/* Adds the values to the scratch's last word, and counts the nodes in its first. */
__attribute__((section("xrp_prog"))) unsigned int
sum_list(struct bpf_xrp *context)
{
	const unsigned long long *node = (const unsigned long long *)context->data;
	unsigned long long *words = (unsigned long long *)context->scratch;

	words[0]++;
	words[511] += node[1];
	context->next_addr[0] = node[0];
	context->done = node[0] == 0;
	return 0;
}
