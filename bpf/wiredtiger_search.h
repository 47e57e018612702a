/* SPDX-License-Identifier: BSD-3-Clause */

/* wiredtiger_search.o, and the start of WiredTiger's pages. Both eBPF and native code include this.
 */

#ifndef SODE_BPF_WIREDTIGER_SEARCH_H
#define SODE_BPF_WIREDTIGER_SEARCH_H

enum sode_wt_page_type {
	SODE_WT_OVERFLOW = 5,
	SODE_WT_ROW_INTERNAL = 6,
};

/* Little-endian, and never compressed or encrypted. The cells follow it. */
struct sode_wt_page {
	unsigned long long record_number;
	unsigned long long generation;
	unsigned int bytes_used;
	unsigned int cells;
	unsigned char type;
	unsigned char flags;
	unsigned char unused[14];
};

/* Why a search ended. */
enum sode_wt_outcome {
	/* At a leaf, or above one that was deleted. */
	SODE_WT_ARRIVED,
	SODE_WT_OVERFLOW_KEY,
	SODE_WT_COMPRESSED,
	SODE_WT_NO_ROOM,
	SODE_WT_UNKNOWN,
	SODE_WT_OUTCOMES,
};

#define SODE_WT_MAX_KEY 2048

/* The input ends with the key's last byte. The result is `outcome`, and the pages are the trail. */
struct sode_wt_search {
	unsigned int outcome;
	/* What is left of the trail. */
	unsigned int room;
	unsigned int allocation_size;
	/* The bits of a cell's second byte that each stand for a packed number. */
	unsigned int time_fields;
	unsigned long long key_len;
	unsigned char key[SODE_WT_MAX_KEY];
};

#endif
