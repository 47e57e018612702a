/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A tree of pages whose records have string keys and lie in the order of their arrival. An insert
 * is an append, and a search must look at every record, which jobs can share. Both eBPF and native
 * code include this.
 *
 * All pages of a file have one size, up to 64 KiB, which is the length of a chain's first read.
 */

#ifndef SODE_BPF_PAGE_H
#define SODE_BPF_PAGE_H

#define SODE_PAGE_MAX_KEY 255

/* Little-endian. The records fill the page from its end. */
struct sode_page {
	/* 0 for a leaf. */
	unsigned short level;
	unsigned short count;
	/* Where in the page each record starts. No two have the same key. */
	unsigned short record_at[];
};

struct __attribute__((packed)) sode_page_key {
	unsigned char len;
	unsigned char bytes[SODE_PAGE_MAX_KEY];
};

/* It ends with its key's last byte. */
struct __attribute__((packed)) sode_page_record {
	/* Above the leaves: the file offset of the page for keys from this one to the next greater.
	 */
	unsigned long long value;
	struct sode_page_key key;
};

/* page_search.o. The input is SODE_PAGE_SEARCH_INPUT(key.len), and the result ends before `key`. */
struct sode_page_search {
	unsigned long long found;
	unsigned long long value;
	struct sode_page_key key;
};

#define SODE_PAGE_SEARCH_INPUT(len) __builtin_offsetof(struct sode_page_search, key.bytes[len])
#define SODE_PAGE_SEARCH_RESULT __builtin_offsetof(struct sode_page_search, key)

/* What the program returns for a page whose count or records lie outside it. */
#define SODE_PAGE_BAD 1

/* Adds a record to a page that started as zeros. Returns 0 if there is no room. */
static inline int
sode_page_append(struct sode_page *page, unsigned int page_size, const struct sode_page_key *key,
		 unsigned long long value)
{
	unsigned int end = page->count > 0 ? page->record_at[page->count - 1] : page_size;
	unsigned int size = sizeof(value) + 1 + key->len;

	if (sizeof(*page) + (page->count + 1U) * sizeof(page->record_at[0]) + size > end) {
		return 0;
	}
	page->record_at[page->count++] = (unsigned short)(end - size);
	__builtin_memcpy((char *)page + end - size, &value, sizeof(value));
	__builtin_memcpy((char *)page + end - size + sizeof(value), key, 1U + key->len);
	return 1;
}

#endif
