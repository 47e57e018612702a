/* SPDX-License-Identifier: BSD-3-Clause */

#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char g_message[SODE_ERROR_MAX];

void
sode_set_error(const char *format, ...)
{
	char text[SODE_ERROR_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	memcpy(g_message, text, strlen(text) + 1);
}

const char *
sode_last_error(void)
{
	return g_message;
}
