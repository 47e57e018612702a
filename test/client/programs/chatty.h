/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_TEST_CHATTY_H
#define SODE_TEST_CHATTY_H

/* The scratch of a program that prints in each task, and reads 8 and 16 bytes for each next hop. */
struct chatty {
	unsigned int hops;
	/* How wide each task's line is padded. */
	int width;
	/* The task of the last hop that strays, plus one. */
	int strays;
	/* Each hop stores its number plus one in this many bytes after the struct. */
	unsigned int marks;
};

#endif
