/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_TEST_JOBS_H
#define SODE_TEST_JOBS_H

/* The scratch of a program that adds up its data's bytes. Each mask has a bit for each task. */
struct jobs {
	unsigned int returning;
	unsigned int straying;
	unsigned int looping;
	unsigned long long sum;
};

#endif
