/* SPDX-License-Identifier: BSD-3-Clause */

/* What the checksum example's program, helper and client agree on. */

#ifndef CHECKSUM_H
#define CHECKSUM_H

/* SODE_CALL(HELPER_CRC32, crc, bytes, length) goes on with a CRC-32, as zlib's crc32() does. */
#define HELPER_CRC32 5000

/* The most that one hop reads. It leaves the helper well inside the default fuel. */
#define CHECKSUM_CHUNK 65536

/* The scratch. */
struct checksum {
	/* Where to stop reading. The first read is always made. */
	unsigned long long end;
	unsigned int crc;
};

#ifndef __bpf__
/* Adds the helper to this process. */
int crc32_register(void);
#endif

#endif
