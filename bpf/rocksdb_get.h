/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The scratch of rocksdb_get.o, which reads the blocks that some lookups will need. It answers
 * nothing: its result is its trail. The chain's first read is that of the first step.
 */

#ifndef SODE_BPF_ROCKSDB_GET_H
#define SODE_BPF_ROCKSDB_GET_H

#include "bpf/rocksdb_block.h"
#include "sode/bpf.h"

enum sode_rocksdb_kind {
	/* Only read. */
	SODE_ROCKSDB_FILTER,
	/* It leads to a data block, and the step then becomes that. */
	SODE_ROCKSDB_INDEX,
	/* If it has the key, the key's other steps are skipped. */
	SODE_ROCKSDB_DATA,
	/* It needs no further read. */
	SODE_ROCKSDB_TAKEN,
};

struct sode_rocksdb_step {
	unsigned long long offset;
	/* With the trailer. */
	unsigned int length;
	/* The next data block's, or 0. RocksDB reads that too if all keys here are less. */
	unsigned int then_length;
	/* In the scratch. */
	unsigned short key_at;
	unsigned short key_len;
	/* The first step of the next key. */
	unsigned short next_key;
	unsigned char file;
	unsigned char kind;
	/* SODE_ROCKSDB_INTERNAL_KEYS and so on. */
	unsigned int flags;
};

/* `count` steps follow it, and then their keys. It is also the result. */
struct sode_rocksdb_get {
	/* The first step that is not taken. */
	unsigned int at;
	unsigned int count;
	/* What is left of the trail. */
	unsigned int room;
	/* A bit for each enum sode_rocksdb_outcome of an index block. */
	unsigned int outcomes;
	/* The steps whose blocks are this hop's data. */
	unsigned short reading[SODE_MAX_READS];
};

#endif
