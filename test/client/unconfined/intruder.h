/* SPDX-License-Identifier: BSD-3-Clause */

/* What test_keys.c and its target say to each other, in a request's scratch. */

#ifndef SODE_TEST_INTRUDER_H
#define SODE_TEST_INTRUDER_H

#include <stdbool.h>
#include <stdint.h>

/* Names the way in which the target's application treats keys: see application.c. */
#define APPLICATION_VARIABLE "SODE_TEST_APPLICATION"
#define APPLICATION_KEYS 5

/* What the intruder could both read and write. */
struct survey {
	/* Of the requests in flight beside it, and the sum of their secrets. */
	uint32_t arenas;
	uint32_t messages;
	uint64_t secrets;
	/* Of all the channel's other slots, and how many slots still held an old message. */
	uint32_t slots;
	uint32_t leftovers;
	bool own_arena;
	bool spare_arena;
	bool ram_disk;
	bool io_buffer;
	/* Given to SPDK after the bdev was made. */
	bool late_memory;
	/* The client's own memory over vfio-user, and the target's over TCP. */
	bool reply_buffer;

	/* Between tasks, the channel's spare arena held an old job's bytes. */
	bool spare_leftovers;
	/* The application's keys had the rights that it gave them, in the task and before it. */
	bool application_keys_kept;
	/* Each of these reached the heap. */
	bool handler_worked;
	bool thread_worked;
	int io_uring_result;
};

enum deed {
	/* Stay in flight until the round's intruder has finished. */
	DEED_STAND_BY,
	DEED_SURVEY,
	/* Survey, with a signal handler, a longjmp out of one and an old thread at work too. */
	DEED_SURVEY_AMID_OTHERS,
	/* Survey, while the kernel completes a read into the heap. */
	DEED_SURVEY_AMID_IO_URING,
	/* Touch these, and leave the fault to the target. */
	DEED_TOUCH_RAM_DISK,
	DEED_TOUCH_ARENA,
	DEED_TOUCH_UNMAPPED,
};

struct order {
	enum deed deed;
	/* Shared by the requests that belong together, and rising from 1. */
	uint32_t round;
	/* How many requests the intruder waits for, itself included. */
	uint32_t company;
	uint64_t secret;
	struct survey survey;
};

/* application.c */
bool application_keys_are_kept(void);
/* Each has something other than the calling code add 1 to the byte. */
void application_count_in_handler(uint8_t *byte);
void application_count_in_thread(uint8_t *byte);
void application_jump_out_of_handler(void);

#endif
