/* SPDX-License-Identifier: BSD-3-Clause */

/* Source lines, from the .BTF.ext section that `clang -g` writes. libbpf does not expose them. */

#include <linux/btf.h>
#include <stdlib.h>
#include <string.h>

#include "program/bytecode.h"
#include "program/elf_file.h"
#include "util/error.h"

/* Sections are told apart by so much of their names, which a sort compares again and again. */
#define TELLING_BYTES 256

/* Offsets count from the header's end. */
struct ext_header {
	uint32_t magic_and_version;
	uint32_t size;
	uint32_t functions_offset;
	uint32_t functions_size;
	uint32_t lines_offset;
	uint32_t lines_size;
};

/* Precedes the records of one section. */
struct ext_group {
	uint32_t section_name;
	uint32_t count;
};

struct span {
	const char *bytes;
	size_t size;
};

/* The part of `span` at `offset`, or nothing if it does not fit. */
static struct span
slice(struct span span, uint64_t offset, uint64_t size)
{
	if (span.size == 0 || offset + size > span.size) {
		return (struct span){0};
	}
	return (struct span){span.bytes + offset, size};
}

/* Copies `size` bytes from the front of `span`, and drops `stride`. */
static bool
take(struct span *span, void *out, size_t size, size_t stride)
{
	if (span->bytes == NULL || stride < size || stride > span->size) {
		return false;
	}
	memcpy(out, span->bytes, size);
	span->bytes += stride;
	span->size -= stride;
	return true;
}

static struct span
find_section(const struct sode_elf_file *file, const char *name)
{
	const struct sode_section *section = sode_elf_find_section(file, name);

	return section != NULL ? (struct span){section->bytes, section->header->sh_size}
			       : (struct span){0};
}

static int
compare_lines(const void *left, const void *right)
{
	const struct sode_line *a = left, *b = right;
	int order = strncmp(a->section, b->section, TELLING_BYTES);

	return order != 0 ? order : (int)(a->start - b->start);
}

static void
read_records(struct sode_elf_file *file, struct span records, struct span strings)
{
	struct bpf_line_info record;
	struct ext_group group;
	uint32_t stride;

	if (!take(&records, &stride, sizeof(stride), sizeof(stride))) {
		return;
	}
	while (take(&records, &group, sizeof(group), sizeof(group))) {
		for (uint32_t i = 0; i < group.count; i++) {
			if (!take(&records, &record, sizeof(record), stride) ||
			    group.section_name >= strings.size ||
			    record.file_name_off >= strings.size) {
				return;
			}
			file->lines[file->line_count++] = (struct sode_line){
				.section = strings.bytes + group.section_name,
				.start = record.insn_off / sizeof(struct bpf_insn),
				.number = BPF_LINE_INFO_LINE_NUM(record.line_col),
				.path = strings.bytes + record.file_name_off,
			};
		}
	}
}

int
sode_elf_read_lines(struct sode_elf_file *file)
{
	struct span btf = find_section(file, ".BTF"), ext = find_section(file, ".BTF.ext");
	struct span strings, records;
	struct btf_header types;
	struct ext_header header;

	if (!take(&btf, &types, sizeof(types), sizeof(types)) || types.hdr_len < sizeof(types) ||
	    !take(&ext, &header, sizeof(header), sizeof(header)) || header.size < sizeof(header)) {
		return 0;
	}
	strings = slice(btf, types.hdr_len - sizeof(types) + types.str_off, types.str_len);
	records = slice(ext, header.size - sizeof(header) + header.lines_offset, header.lines_size);
	if (strings.size == 0 || strings.bytes[strings.size - 1] != '\0') {
		return 0;
	}

	file->lines = calloc(records.size / sizeof(struct bpf_line_info) + 1, sizeof(*file->lines));
	if (file->lines == NULL) {
		return sode_fail_nomem();
	}
	read_records(file, records, strings);
	qsort(file->lines, file->line_count, sizeof(*file->lines), compare_lines);
	return 0;
}

const struct sode_line *
sode_elf_line_at(const struct sode_elf_file *file, uint32_t section, uint32_t start)
{
	struct sode_line key = {.section = file->sections[section].name, .start = start};

	if (file->line_count == 0) {
		return NULL;
	}
	return bsearch(&key, file->lines, file->line_count, sizeof(key), compare_lines);
}
