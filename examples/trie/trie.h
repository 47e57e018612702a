/* SPDX-License-Identifier: BSD-3-Clause */

/* A routing table on disk, for docs/tutorial.md. Numbers are little-endian. */

#ifndef TRIE_H
#define TRIE_H

/* The file is an array of nodes, and node 0 is the root. Each level takes 4 bits of an address. */
struct trie_node {
	struct trie_slot {
		unsigned int child;   /* A node's number, or 0 for none. */
		unsigned int gateway; /* Of the longest route that ends here, or 0 for none. */
	} slots[16];
};

/* The scratch: the caller's address, and then the program's answer. */
struct trie_query {
	unsigned char address[4];
	unsigned int gateway;
};

#endif
