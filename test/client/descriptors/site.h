/* SPDX-License-Identifier: BSD-3-Clause */

/* Where tests of descriptors run: a directory, and perhaps a target that serves its disk. */

#ifndef SODE_TEST_SITE_H
#define SODE_TEST_SITE_H

#include "sode/fd.h"
#include "test/client/support/chains.h"

#define SITE_BLOCK 4096U

struct site {
	/* Its process, or 0 if there is none. */
	pid_t target;
	bool is_xfs;
};

extern struct site g_site;

/*
 * Takes the arguments DIRECTORY [TARGET PID]. It enters the directory, and sets g_rig.conn,
 * g_script and g_world's program.
 */
void site_enter(int argc, char **argv);
void site_leave(void);

/* open(2), or the program ends. */
int must_open(const char *name, int mode);

/* Writes a file, creating it if need be. It is not synced. */
void site_write(const char *name, const void *bytes, size_t len, off_t offset);

/* `mode` is open(2)'s, and `flags` are SODE_FD_*. The descriptor itself is closed. */
struct sode_file *site_open(const char *name, int mode, uint64_t flags);

struct sode_fd_info site_info(struct sode_file *file);

/* Asserts that the host has the file, and that the reason holds `text`. */
void assert_on_host(struct sode_file *file, const char *text);

void site_set_immutable(const char *name, bool immutable);

/* Makes a system call fail with this errno for good, in this thread and those that it starts. */
void site_forbid(uint32_t call, uint32_t error);

/* Gives g_world one file, "walk", with new random bytes. It is yet to be opened. */
void site_make_world(uint64_t seed);
/* A cmocka fixture: closes g_world's files, and empties the directory. */
int site_clear(void **state);

#define TEST(name) cmocka_unit_test_teardown(name, site_clear)

/* Checks a walk that asks for the device, and returns whether it ran there. */
bool site_walks_on_device(void);

/* Returns once the target has stopped. */
void site_stop_target(void);
void site_continue_target(void);

#endif
