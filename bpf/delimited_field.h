/* SPDX-License-Identifier: BSD-3-Clause */

/* Whether one field may pass one of delimited.h's tests. */

#ifndef SODE_BPF_DELIMITED_FIELD_H
#define SODE_BPF_DELIMITED_FIELD_H

#include "bpf/delimited.h"
#include "bpf/marks.h"

/* As many as a key can hold, whatever they are. */
#define SODE_KEY_DIGITS 18

SODE_INLINE int
sode_date_key(const unsigned char *field, unsigned long len, long *key)
{
	/* "0000-00-", and what carries a digit above 9 or a wrong dash into its byte's top bit. */
	const unsigned long zeros = 0x2d30302d30303030UL, carries = 0x7f76767f76767676UL;
	unsigned long month = sode_word_at(field) ^ zeros;
	unsigned long tens = field[8] ^ '0', units = field[9] ^ '0';

	*key = __builtin_bswap64(month) | tens << 4 | units;
	return len == 10 && (((month + carries) | month) & SODE_EACH_BYTE(0x80)) == 0 &&
	       tens < 10 && units < 10;
}

SODE_INLINE int
sode_number_key(const unsigned char *field, unsigned long len, unsigned long scale, long *key)
{
	unsigned long negative = field[0] == '-', point = len, value = 0, places;

	for (unsigned long i = negative; i < len; i++) {
		unsigned long digit = field[i] ^ '0';

		if (digit < 10) {
			value = value * 10 + digit;
		} else if (field[i] == '.' && point == len) {
			point = i;
		} else {
			return 0;
		}
	}
	places = point < len ? len - point - 1 : 0;
	if (places > scale || point - negative + scale > SODE_KEY_DIGITS) {
		return 0;
	}
	for (; places < scale; places++) {
		value *= 10;
	}
	*key = negative ? -value : value;
	return 1;
}

SODE_INLINE int
sode_text_fits(const unsigned char *field, unsigned long len, const unsigned char *literal,
	       const union sode_field_choice *choice)
{
	unsigned long relations = choice->text.relations, size = choice->text.len, at;

	if (relations != SODE_TEXT_EQUAL && relations < SODE_TEXT_STARTS) {
		long order = sode_compare_bytes(field, len, literal, size);

		return relations & (order < 0	? SODE_TEXT_BELOW
				    : order > 0 ? SODE_TEXT_ABOVE
						: SODE_TEXT_EQUAL);
	}
	if (len < size || (relations == SODE_TEXT_EQUAL && len != size)) {
		return 0;
	}
	at = relations == SODE_TEXT_ENDS ? len - size : 0;
	do {
		if (sode_compare_bytes(field + at, size, literal, size) == 0) {
			return 1;
		}
	} while (relations == SODE_TEXT_CONTAINS && ++at <= len - size);
	return 0;
}

SODE_INLINE unsigned long
sode_key_fits(long key, const union sode_field_choice *choice)
{
	/* The sign of a difference needs no branch, which would be mispredicted. */
	unsigned long outside = (key - choice->keys.least) | (choice->keys.most - key);

	SODE_OPAQUE(outside);
	return ~outside >> 63;
}

/* 10 bytes must be readable at `field`. `form` is the test's, as a constant. */
SODE_INLINE unsigned long
sode_field_may_pass(const unsigned char *params, const struct sode_field_test *test,
		    enum sode_field_form form, const unsigned char *field, unsigned long len)
{
	const union sode_field_choice *choice = (const void *)(params + test->choices_at);
	const union sode_field_choice *end = choice + test->choice_count;
	unsigned long fits = 0;
	long key = 0;

	if ((form == SODE_FORM_DATE && !sode_date_key(field, len, &key)) ||
	    (form == SODE_FORM_NUMBER && !sode_number_key(field, len, test->scale, &key))) {
		return 1;
	}
	/* A range, the usual test, then enters no loop. */
	if (form != SODE_FORM_TEXT) {
		fits = sode_key_fits(key, choice++);
	}
	for (; choice < end; choice++) {
		if (form != SODE_FORM_TEXT) {
			fits |= sode_key_fits(key, choice);
		} else if (sode_text_fits(field, len, params + choice->text.at, choice)) {
			return !test->negated;
		}
	}
	return fits ^ test->negated;
}

#endif
