/* SPDX-License-Identifier: BSD-3-Clause */

/* A scan whose parameters say how much it puts out, and in which chunk it goes wrong. */

#ifndef SODE_TEST_CHURN_H
#define SODE_TEST_CHURN_H

enum churn_mishap {
	CHURN_NONE,
	CHURN_RETURN,
	CHURN_SPIN,
	CHURN_WRITE_PAST,
	CHURN_CLAIM_MORE,
	CHURN_READ_NULL,
};

struct churn_params {
	/* The bytes after each receipt. They are the input over and over, plus `key`. */
	unsigned int body;
	unsigned int key;
	unsigned long long mishap;
	unsigned long long mishap_at;
};

/* What each chunk's output starts with. */
struct churn_receipt {
	unsigned long long offset;
	unsigned long long length;
	unsigned long long last;
	unsigned long long digest;
	/* The bytes of its output that were not zero when it began. */
	unsigned long long residue;
};

static inline __attribute__((always_inline)) unsigned long
churn_chunk(unsigned char *output, const unsigned char *input, struct churn_receipt receipt,
	    const struct churn_params *params)
{
	unsigned char *body = output + sizeof(receipt);

	for (unsigned long i = 0; i < receipt.length; i++) {
		receipt.digest += (input[i] + 1UL) * (i + 1);
	}
	for (unsigned long i = 0, from = 0; i < params->body; i++) {
		receipt.residue += body[i] != 0;
		body[i] = (unsigned char)(input[from] + params->key);
		from = from + 1 < receipt.length ? from + 1 : 0;
	}
	__builtin_memcpy(output, &receipt, sizeof(receipt));
	return sizeof(receipt) + params->body;
}

#endif
