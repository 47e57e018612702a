/* SPDX-License-Identifier: BSD-3-Clause */

/* sode doctor. Its checks change no data or setting, and take no lease. */

#ifndef SODE_APP_DOCTOR_H
#define SODE_APP_DOCTOR_H

#include "app/sode/args.h"

enum doctor_grade {
	DOCTOR_OK,
	/* It matters only for some uses. */
	DOCTOR_NOTE,
	/* It works, but slowly or with a risk. */
	DOCTOR_WARN,
	DOCTOR_FAIL,
	DOCTOR_GRADES,
};

/* Prints a finding, and under it what to change, unless `fix` is NULL. */
void doctor_say(enum doctor_grade grade, const char *topic, const char *fix, const char *format,
		...) __attribute__((format(printf, 4, 5)));

#define doctor_ok(topic, ...) doctor_say(DOCTOR_OK, topic, NULL, __VA_ARGS__)

#define DOCTOR_FIX_PUSHDOWN "turn it on with the RPC bdev_sode_set_pushdown"
#define DOCTOR_FIX_PROFILE                                                                         \
	"to run at real speed, call the RPC bdev_sode_set_profile with no profile"

/* What the kernel offers this process. */
void doctor_check_machine(void);

/* Proves and optimises a program, and runs it on an embedded target. */
void doctor_check_installation(const struct cli_args *args);

/* Connects to --target, and runs a program there. */
void doctor_check_link(const struct cli_args *args);

/* Reads a target's settings and statistics. */
void doctor_check_settings(const char *socket_path);

#endif
