/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The linker sends every module's io_uring_submit() here. Nothing else tells which reactors use
 * io_uring: bdevs and sockets come at any time, and most rings that SPDK makes stay idle.
 */

#include "sode_bdev/keys.h"

struct io_uring;

int real_submit(struct io_uring *ring) __asm__("__real_io_uring_submit");
int noting_submit(struct io_uring *ring) __asm__("__wrap_io_uring_submit");

int
noting_submit(struct io_uring *ring)
{
	sode_keys_note_io_uring();
	return real_submit(ring);
}
