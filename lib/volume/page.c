/* SPDX-License-Identifier: BSD-3-Clause */

#include "volume/page.h"

#include "spdk/assert.h"
#include "spdk/util.h"

SPDK_STATIC_ASSERT(sizeof(struct sode_page) == SODE_PAGE_SIZE, "a page is a stored format");

enum descriptor_type {
	TYPE_END,
	TYPE_RUNS,
	TYPE_ATTRIBUTE,
	TYPE_FLAGS,
};

struct __attribute__((packed)) descriptor {
	uint8_t type;
	uint32_t len;
	uint8_t body[];
};

struct __attribute__((packed)) attribute {
	uint16_t key_len;
	uint16_t value_len;
	char key[];
};

/* Of three words of flags, only the third's two lowest bits are used: how to clear a cluster. */
struct __attribute__((packed)) flags {
	uint64_t words[3];
};

static bool
parse_attribute(const struct sode_page *page, struct descriptor *descriptor,
		struct sode_attributes *attributes)
{
	struct attribute *attribute = (struct attribute *)descriptor->body;
	struct iovec *value;

	if (descriptor->len < sizeof(*attribute) ||
	    descriptor->len != sizeof(*attribute) + attribute->key_len + attribute->value_len ||
	    memchr(attribute->key, '\0', attribute->key_len) != NULL) {
		return false;
	}
	value = sode_attributes_find(attributes, attribute->key, attribute->key_len);
	if (value == NULL) {
		return true;
	}
	if (value->iov_base != NULL || page->sequence != 0) {
		return false;
	}
	*value = (struct iovec){attribute->key + attribute->key_len, attribute->value_len};
	return true;
}

static bool
parse_descriptor(const struct sode_page *page, struct descriptor *descriptor,
		 struct sode_page_contents *contents)
{
	const struct flags *flags = (const struct flags *)descriptor->body;

	switch (descriptor->type) {
	case TYPE_RUNS:
		contents->runs = (struct sode_run *)descriptor->body;
		contents->run_count = descriptor->len / sizeof(struct sode_run);
		return descriptor->len > 0 && descriptor->len % sizeof(struct sode_run) == 0;
	case TYPE_ATTRIBUTE:
		return parse_attribute(page, descriptor, &contents->attributes);
	case TYPE_FLAGS:
		return descriptor->len == sizeof(*flags) &&
		       (flags->words[0] | flags->words[1] | flags->words[2] >> 2) == 0;
	default:
		return false;
	}
}

bool
sode_page_parse(struct sode_page *page, struct sode_page_contents *contents)
{
	size_t left = sizeof(page->descriptors);

	*contents = (struct sode_page_contents){0};
	while (left >= sizeof(struct descriptor)) {
		uint8_t *at = page->descriptors + (sizeof(page->descriptors) - left);
		struct descriptor *descriptor = (struct descriptor *)at;

		if (descriptor->type == TYPE_END) {
			return sode_is_blank(at, left);
		}
		left -= sizeof(*descriptor);
		/* The runs come last. */
		if (descriptor->len > left || contents->runs != NULL ||
		    !parse_descriptor(page, descriptor, contents)) {
			return false;
		}
		left -= descriptor->len;
	}
	return true;
}

bool
sode_page_add_run(struct sode_page *page, struct sode_page_contents *contents, struct sode_run run)
{
	struct sode_run *end = contents->runs + contents->run_count;
	struct descriptor *descriptor = (struct descriptor *)contents->runs - 1;

	if (end[-1].first + end[-1].count == run.first) {
		end[-1].count += run.count;
		return true;
	}
	if ((uint8_t *)(end + 1) > page->descriptors + sizeof(page->descriptors)) {
		return false;
	}
	*end = run;
	contents->run_count++;
	descriptor->len += sizeof(run);
	return true;
}
