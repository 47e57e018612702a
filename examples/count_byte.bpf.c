/* SPDX-License-Identifier: BSD-3-Clause */

/* A scan program: counts a byte in each chunk. Its parameter is the byte, by default a newline. */

#include <sode/bpf.h>

long
count_byte(unsigned long *output, const char *input, unsigned long length,
	   const struct bpf_sode_scan *scan)
{
	char wanted = scan->params_len > 0 ? *(const char *)scan->params : (char)'\n';
	unsigned long count = 0;

	for (unsigned long i = 0; i < length; i++) {
		count += input[i] == wanted;
	}
	*output = count;
	return sizeof(*output);
}
