/* SPDX-License-Identifier: BSD-3-Clause */

/* A pull program that returns a text file's last line. It reads backwards to find its start. */

#include <sode/bpf_pull.h>

int
main(void)
{
	unsigned long end = bpf_get_written(0), start = end, size, length;
	char *memory;

	bpf_get_mem_info(&memory, &size);
	for (length = 0; start > 0; start--, length--) {
		if (length == 0) {
			length = start < size ? start : size;
			bpf_read(0, start - length, length, memory);
		}
		if (memory[length - 1] == '\n' && start < end) {
			break;
		}
	}
	for (; start < end; start += length) {
		length = end - start < size ? end - start : size;
		bpf_read(0, start, length, memory);
		bpf_return_data(memory, length);
	}
	return 0;
}
