/* SPDX-License-Identifier: BSD-3-Clause */

#include "text.h"

#include <locale.h>
#include <wchar.h>

/* The length of the character at `text`, or 0 unless it is valid and takes up columns. */
static size_t
visible_length(const char *text, size_t len)
{
	mbstate_t state = {};
	wchar_t character;
	size_t used = mbrtowc(&character, text, len, &state);

	/* Those of no width include the ones that reverse the direction of the text. */
	return used > 0 && used <= len && wcwidth(character) > 0 ? used : 0;
}

void
cli_put_text(FILE *stream, const char *text, size_t len)
{
	/* Only for this thread and this call, so that SPDK goes on parsing as in the C locale. */
	static _Thread_local locale_t users;
	locale_t before;

	if (users == NULL) {
		users = newlocale(LC_CTYPE_MASK, "", NULL);
	}
	before = uselocale(users);
	for (size_t at = 0, used; at < len; at += used > 0 ? used : 1) {
		used = text[at] == '\n' || text[at] == '\t' ? 1
							    : visible_length(text + at, len - at);
		if (used > 0) {
			fwrite(text + at, 1, used, stream);
		} else {
			fprintf(stream, "\\x%02x", (unsigned char)text[at]);
		}
	}
	uselocale(before);
}

void
cli_put_hex(FILE *stream, const unsigned char *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		fprintf(stream, " %02x", bytes[i]);
	}
}

void
cli_put_ascii(FILE *stream, const unsigned char *bytes, size_t len)
{
	fputs("  |", stream);
	for (size_t i = 0; i < len; i++) {
		fputc(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '.', stream);
	}
	fputs("|\n", stream);
}
