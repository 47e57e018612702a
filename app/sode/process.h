/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Messages, signals and the exit status. The command's functions report their own failures, and
 * return an exit status.
 */

#ifndef SODE_APP_PROCESS_H
#define SODE_APP_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

#define CLI_FAILURE 1
#define CLI_MISUSE 2

/* Comes before any output. It makes standard error take one write for each line. */
void cli_start(void);

/* Prints a line on standard error, unless a signal has come, which is then the likely cause. */
void cli_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define cli_fail(...) (cli_say(__VA_ARGS__), CLI_FAILURE)
#define cli_misuse(...) (cli_say(__VA_ARGS__), CLI_MISUSE)

/* Reports errno, for `path`. */
#define cli_fail_errno(path) cli_fail("%s: %m", path)

/* Turns what a libsode call returned into an exit status, and reports any error. */
int cli_check(int64_t rc);

/* From now on SIGINT, SIGTERM and SIGHUP only set cli_interrupted(), and interrupt system calls. */
void cli_catch_signals(void);
bool cli_interrupted(void);

/* While this is on, a signal ends the process within a second, even if it has not cleaned up. */
void cli_allow_abandon(bool allow);

/* Flushes standard output and returns the final status, or dies of the signal that came. */
int cli_finish(int status);

#endif
