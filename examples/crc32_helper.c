/* SPDX-License-Identifier: BSD-3-Clause */

/* A helper. Link it into an application, or build it as an extension. */

#include <sode/extension.h>

#include "checksum.h"

#define FUEL_PER_BYTE 8

static uint32_t g_table[256];

static uint64_t
crc32_helper(struct sode_call *call, const uint64_t args[5], void *arg)
{
	uint32_t crc = ~(uint32_t)args[0];
	uint64_t length = args[2];
	const uint8_t *bytes = sode_call_memory(call, args[1], length);

	/* The request has failed, and says why. */
	if (bytes == NULL || !sode_call_charge(call, length * FUEL_PER_BYTE)) {
		return 0;
	}
	for (uint64_t i = 0; i < length; i++) {
		crc = g_table[(crc ^ bytes[i]) & 0xff] ^ crc >> 8;
	}
	return ~crc;
}

int
crc32_register(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		g_table[byte] = byte;
		for (int bit = 0; bit < 8; bit++) {
			g_table[byte] = g_table[byte] >> 1 ^ (g_table[byte] & 1 ? 0xedb88320 : 0);
		}
	}
	return sode_helper_register(HELPER_CRC32, crc32_helper, NULL);
}

SODE_EXTENSION(crc32_register);
