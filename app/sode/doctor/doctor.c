/* SPDX-License-Identifier: BSD-3-Clause */

#include "doctor.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "app/sode/process.h"
#include "app/sode/text.h"
#include "util/error.h"

static unsigned int g_findings[DOCTOR_GRADES];

void
doctor_say(enum doctor_grade grade, const char *topic, const char *fix, const char *format, ...)
{
	static const char *const grades[DOCTOR_GRADES] = {"ok", "note", "warn", "FAIL"};
	char text[SODE_ERROR_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	/* It may quote names, which must not pass for further findings. */
	for (char *end = text; (end = strchr(end, '\n')) != NULL;) {
		*end = ' ';
	}
	printf("%-5s %-11s ", grades[grade], topic);
	cli_put_text(stdout, text, strlen(text));
	if (fix != NULL) {
		printf("\n%17s Fix: %s", "", fix);
	}
	putchar('\n');
	fflush(stdout);
	g_findings[grade]++;
}

int
cli_doctor(const struct cli_args *args)
{
	cli_allow_abandon(true);
	doctor_check_machine();
	doctor_check_installation(args);
	if (args->operand_count > 0 && !cli_interrupted()) {
		doctor_check_settings(args->operands[0]);
	}
	if (args->text[OPT_TARGET] && !cli_interrupted()) {
		doctor_check_link(args);
	}
	printf("failures: %u, warnings: %u\n", g_findings[DOCTOR_FAIL], g_findings[DOCTOR_WARN]);
	return g_findings[DOCTOR_FAIL] > 0 ? CLI_FAILURE : 0;
}
