/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * sode_printf(). The format is the program's, so the C library never sees it: each conversion is
 * parsed here, and a format of our own is built for it.
 *
 * A call never fails and costs the same whether anyone listens, so tracing cannot change a result.
 * Each byte of the format that is not in one of its few conversions fills the console, and so a
 * task's work is bounded too.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "program/helper.h"
#include "sode/bpf.h"

#define FUEL 64
/* The longest conversion, from its % on. */
#define MAX_CONVERSION 24
#define FLAGS "-+ #0"

struct printer {
	const struct sode_call *call;
	struct sode_console *console;
	uint64_t args[SODE_MAX_PRINTF_ARGS];
	uint32_t arg_count;
	uint32_t next_arg;
};

struct conversion {
	char flags[sizeof(FLAGS)];
	/* As for printf()'s `*`: a negative width pads on the right, a negative precision is none.
	 */
	int width;
	int precision;
	/* Of the argument's type. */
	int bits;
	char letter;
};

static void
put(struct sode_console *console, const char *text, size_t len)
{
	size_t kept = MIN(len, SODE_CONSOLE_SIZE - console->len);

	memcpy(console->text + console->len, text, kept);
	console->len += kept;
	console->truncated |= kept < len;
}

/* Copies a program's string, up to `size - 1` bytes. Returns false if it leaves the arena first. */
static bool
fetch_string(const struct sode_call *call, uint64_t pointer, char *out, size_t size)
{
	const char *byte = "";
	size_t len = 0;

	while (len + 1 < size && (byte = call->reach(call, pointer + len, 1)) != NULL && *byte) {
		out[len++] = *byte;
	}
	out[len] = '\0';
	return byte != NULL;
}

static bool
take_arg(struct printer *printer, uint64_t *value)
{
	if (printer->next_arg == printer->arg_count) {
		return false;
	}
	*value = printer->args[printer->next_arg++];
	return true;
}

/* Parses a width or a precision. One that overfills the console is as good as any larger. */
static bool
take_number(struct printer *printer, const char **text, int *number)
{
	long value = 0;
	uint64_t arg;
	char *end;

	if (**text == '*') {
		if (!take_arg(printer, &arg)) {
			return false;
		}
		value = (int32_t)arg;
		++*text;
	} else if (**text >= '0' && **text <= '9') {
		value = strtol(*text, &end, 10);
		*text = end;
	}
	*number = MAX(MIN(value, SODE_CONSOLE_SIZE + 1), -SODE_CONSOLE_SIZE - 1);
	return true;
}

static int
take_size(const char **text)
{
	static const struct {
		char name[3];
		int bits;
	} sizes[] = {{"hh", 8}, {"h", 16}, {"ll", 64}, {"l", 64}, {"z", 64}, {"j", 64}, {"t", 64}};

	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++) {
		if (strncmp(*text, sizes[i].name, strlen(sizes[i].name)) == 0) {
			*text += strlen(sizes[i].name);
			return sizes[i].bits;
		}
	}
	return 32;
}

/* `text` follows a %. Returns what follows the conversion, or NULL if it is not one. */
static const char *
parse(struct printer *printer, const char *text, struct conversion *conversion)
{
	*conversion = (struct conversion){.precision = -1};
	for (; *text != '\0' && strchr(FLAGS, *text) != NULL; text++) {
		if (strchr(conversion->flags, *text) == NULL) {
			conversion->flags[strlen(conversion->flags)] = *text;
		}
	}
	if (!take_number(printer, &text, &conversion->width)) {
		return NULL;
	}
	if (*text == '.') {
		text++;
		if (!take_number(printer, &text, &conversion->precision)) {
			return NULL;
		}
	}
	conversion->bits = take_size(&text);
	conversion->letter = *text;
	return *text != '\0' && strchr("diuoxXpcs", *text) != NULL ? text + 1 : NULL;
}

static void
put_integer(struct sode_console *console, const struct conversion *conversion, uint64_t value)
{
	bool is_pointer = conversion->letter == 'p';
	int unused = is_pointer ? 0 : 64 - conversion->bits, len;
	char format[sizeof("%#" FLAGS "*.*llx")], text[SODE_CONSOLE_SIZE + 2];

	value <<= unused;
	value = strchr("di", conversion->letter) != NULL ? (uint64_t)((int64_t)value >> unused)
							 : value >> unused;
	snprintf(format, sizeof(format), "%%%s%s*.*ll%c", is_pointer ? "#" : "", conversion->flags,
		 is_pointer ? 'x' : conversion->letter);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	len = snprintf(text, sizeof(text), format, conversion->width, conversion->precision,
		       (unsigned long long)value);
#pragma GCC diagnostic pop
	put(console, text, MIN((size_t)MAX(len, 0), sizeof(text) - 1));
}

static void
put_padded(struct sode_console *console, const struct conversion *conversion, const char *text,
	   size_t len)
{
	bool left = conversion->width < 0 || strchr(conversion->flags, '-') != NULL;

	put(console, text, left ? len : 0);
	for (size_t column = len; column < (size_t)abs(conversion->width); column++) {
		put(console, " ", 1);
	}
	put(console, text, left ? 0 : len);
}

static void
put_value(struct printer *printer, const struct conversion *conversion, uint64_t value)
{
	char text[SODE_CONSOLE_SIZE + 2] = {(char)value};
	size_t size = conversion->precision < 0 ? sizeof(text) : conversion->precision + 1U;

	if (conversion->letter == 'c') {
		put_padded(printer->console, conversion, text, 1);
	} else if (conversion->letter == 's') {
		const char *string =
			fetch_string(printer->call, value, text, size) ? text : "(bad pointer)";

		put_padded(printer->console, conversion, string, strlen(string));
	} else {
		put_integer(printer->console, conversion, value);
	}
}

/* Prints what starts with the % at `pointer`, and returns how many bytes of the format that was. */
static size_t
put_conversion(struct printer *printer, uint64_t pointer)
{
	char text[MAX_CONVERSION + 1] = "";
	struct conversion conversion;
	const char *end;
	uint64_t value;

	fetch_string(printer->call, pointer, text, sizeof(text));
	end = parse(printer, text + 1, &conversion);
	if (end == NULL || !take_arg(printer, &value)) {
		put(printer->console, "%", 1);
		return text[1] == '%' ? 2 : 1;
	}
	put_value(printer, &conversion, value);
	return end - text;
}

/* The arguments are the format, a pointer to its values as 64-bit words, and their count. */
uint64_t
sode_helper_printf(struct sode_call *call, const uint64_t args[5], void *arg)
{
	struct printer printer = {.call = call, .console = call->console};
	uint32_t count = MIN(args[2], SODE_MAX_PRINTF_ARGS);
	const void *values = call->reach(call, args[1], count * sizeof(uint64_t));
	const char *next;

	if (!sode_call_charge(call, FUEL) || call->console == NULL) {
		return 0;
	}
	if (values != NULL) {
		memcpy(printer.args, values, count * sizeof(uint64_t));
		printer.arg_count = count;
	}
	for (uint64_t at = args[0];
	     !call->console->truncated && (next = call->reach(call, at, 1)) != NULL && *next;) {
		if (*next == '%') {
			at += put_conversion(&printer, at);
		} else {
			put(call->console, next, 1);
			at++;
		}
	}
	return 0;
}
