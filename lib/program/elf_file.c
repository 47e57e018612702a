/* SPDX-License-Identifier: BSD-3-Clause */

#include "program/elf_file.h"

#include <stdlib.h>
#include <string.h>

#include "program/bytecode.h"
#include "util/error.h"

#define INSN_SIZE sizeof(struct bpf_insn)

static int
fail_libelf(void)
{
	return sode_fail(-ENOEXEC, "the object is damaged: %s", elf_errmsg(-1));
}

/* libelf takes any ELF file, and reads a truncated one as having no sections. */
static int
check_header(const void *bytes, size_t len)
{
	Elf64_Ehdr header;

	if (len == 0) {
		return sode_fail(-ENOEXEC, "the file is empty, not an eBPF object");
	}
	if (len < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0) {
		return sode_fail(
			-ENOEXEC,
			"not an ELF file: build an eBPF object with clang -O2 -target bpf -c");
	}
	if (len > SODE_MAX_OBJECT) {
		return sode_fail(-E2BIG, "the object is larger than %u MiB", SODE_MAX_OBJECT >> 20);
	}
	if (len < sizeof(header)) {
		return sode_fail(-ENOEXEC, "the object is truncated: %zu bytes hold no ELF header",
				 len);
	}
	memcpy(&header, bytes, sizeof(header));
	if (header.e_ident[EI_DATA] == ELFDATA2MSB) {
		return sode_fail(-ENOEXEC, "the object is big-endian: build it with -target bpfel");
	}
	if (header.e_machine != EM_BPF || header.e_ident[EI_CLASS] != ELFCLASS64) {
		return sode_fail(
			-ENOEXEC,
			"not an eBPF object, but one for ELF machine %u: build it with -target bpf",
			header.e_machine);
	}
	if (header.e_shoff > len || header.e_shnum * sizeof(Elf64_Shdr) > len - header.e_shoff) {
		return sode_fail(
			-ENOEXEC,
			"the object is truncated: its section table ends past its %zu bytes", len);
	}
	if (header.e_type != ET_REL || header.e_shoff % _Alignof(Elf64_Shdr) != 0) {
		return sode_fail(-ENOEXEC, "the object is damaged: its ELF header is invalid");
	}
	return 0;
}

/*
 * Sections that shared bytes would each have them copied or searched. With their sum bounded, the
 * work and the memory are in proportion to the file.
 */
static int
check_sizes(struct sode_elf_file *file, size_t len)
{
	size_t left = len;

	for (size_t i = 1; i < file->section_count; i++) {
		const Elf64_Shdr *header = elf64_getshdr(elf_getscn(file->elf, i));

		if (header == NULL) {
			return fail_libelf();
		}
		if (header->sh_type != SHT_NOBITS &&
		    __builtin_sub_overflow(left, header->sh_size, &left)) {
			return sode_fail(-ENOEXEC,
					 "the object is damaged: its sections overlap, or "
					 "are larger than the file");
		}
		file->sections[i].header = header;
	}
	return 0;
}

static int
read_section(struct sode_elf_file *file, size_t index)
{
	struct sode_section *section = &file->sections[index];
	const Elf64_Shdr *header = section->header;
	const Elf_Data *data = elf_getdata(elf_getscn(file->elf, index), NULL);

	if (data == NULL) {
		return fail_libelf();
	}
	section->bytes = header->sh_type == SHT_NOBITS ? NULL : data->d_buf;
	if (data->d_size != header->sh_size ||
	    ((header->sh_type == SHT_SYMTAB || header->sh_type == SHT_REL) &&
	     (uintptr_t)data->d_buf % 8 != 0)) {
		return sode_fail(-ENOEXEC, "the object is damaged: section %zu is invalid", index);
	}

	if (header->sh_type == SHT_SYMTAB) {
		file->symbols = data->d_buf;
		file->symbol_count = data->d_size / sizeof(Elf64_Sym);
		file->symbol_names = header->sh_link;
	} else if (header->sh_type == SHT_REL && header->sh_info < file->section_count) {
		file->sections[header->sh_info].relocations = data->d_buf;
		file->sections[header->sh_info].relocation_count = data->d_size / sizeof(Elf64_Rel);
	}
	return 0;
}

/* elf_strptr() would inflate a compressed table, and search one that has no end for each name. */
static int
check_names(const struct sode_elf_file *file, size_t index)
{
	const struct sode_section *table = &file->sections[index < file->section_count ? index : 0];

	if (table->bytes == NULL || table->header->sh_type != SHT_STRTAB ||
	    table->header->sh_size == 0 || (table->header->sh_flags & SHF_COMPRESSED) ||
	    ((const char *)table->bytes)[table->header->sh_size - 1] != '\0') {
		return sode_fail(-ENOEXEC,
				 "the object is damaged: section %zu is not a plain table of names",
				 index);
	}
	return 0;
}

static int
read_names(struct sode_elf_file *file, size_t names)
{
	int rc = check_names(file, names);

	for (size_t i = 1; i < file->section_count && rc == 0; i++) {
		struct sode_section *section = &file->sections[i];

		section->name = elf_strptr(file->elf, names, section->header->sh_name);
		rc = section->name != NULL ? 0 : fail_libelf();
	}
	return rc != 0 || file->symbol_count == 0 ? rc : check_names(file, file->symbol_names);
}

static int
read_sections(struct sode_elf_file *file, size_t len)
{
	size_t names;
	int rc;

	if (elf_getshdrnum(file->elf, &file->section_count) != 0 ||
	    elf_getshdrstrndx(file->elf, &names) != 0) {
		return fail_libelf();
	}
	file->sections = calloc(file->section_count + 1, sizeof(*file->sections));
	if (file->sections == NULL) {
		return sode_fail_nomem();
	}
	rc = check_sizes(file, len);
	for (size_t i = 1; i < file->section_count && rc == 0; i++) {
		rc = read_section(file, i);
	}
	return rc != 0 ? rc : read_names(file, names);
}

static int
compare_functions(const void *left, const void *right)
{
	const struct sode_function *a = left, *b = right;

	return a->section != b->section ? (int)(a->section - b->section)
					: (int)(a->start - b->start);
}

static bool
is_function(const struct sode_elf_file *file, const Elf64_Sym *symbol)
{
	int type = ELF64_ST_TYPE(symbol->st_info);
	const Elf64_Shdr *header = NULL;

	if (symbol->st_shndx < file->section_count) {
		header = file->sections[symbol->st_shndx].header;
	}
	/* Section 0, where undefined symbols are, has no header. */
	if (header == NULL || !(header->sh_flags & SHF_EXECINSTR)) {
		return false;
	}
	/* Assembly often gives its entry neither a type nor a size. */
	return type == STT_FUNC ||
	       (type == STT_NOTYPE && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL);
}

static int
read_functions(struct sode_elf_file *file)
{
	file->functions = calloc(file->symbol_count + 1, sizeof(*file->functions));
	if (file->functions == NULL) {
		return sode_fail_nomem();
	}
	for (size_t i = 0; i < file->symbol_count; i++) {
		const Elf64_Sym *symbol = &file->symbols[i];
		const struct sode_section *section;
		uint64_t size;

		if (!is_function(file, symbol)) {
			continue;
		}
		section = &file->sections[symbol->st_shndx];
		size = section->bytes != NULL ? section->header->sh_size : 0;
		if (symbol->st_value > size || symbol->st_size > size - symbol->st_value ||
		    (symbol->st_value | symbol->st_size) % INSN_SIZE != 0) {
			return sode_fail(
				-ENOEXEC,
				"the object is damaged: function '%s' lies outside its section",
				sode_elf_symbol_name(file, symbol));
		}
		file->functions[file->function_count++] = (struct sode_function){
			.name = sode_elf_symbol_name(file, symbol),
			.global = ELF64_ST_BIND(symbol->st_info) != STB_LOCAL,
			.section = symbol->st_shndx,
			.start = symbol->st_value / INSN_SIZE,
			.end = (symbol->st_size != 0 ? symbol->st_value + symbol->st_size : size) /
			       INSN_SIZE,
		};
	}
	qsort(file->functions, file->function_count, sizeof(*file->functions), compare_functions);
	for (size_t i = 1; i < file->function_count; i++) {
		struct sode_function *function = &file->functions[i - 1], *next = function + 1;

		if (next->section == function->section && next->start > function->start &&
		    next->start < function->end) {
			function->end = next->start;
		}
	}
	return 0;
}

int
sode_elf_open(struct sode_elf_file *file, const void *bytes, size_t len)
{
	int rc = check_header(bytes, len);

	if (rc != 0) {
		return rc;
	}
	/* libelf wants memory that is aligned and writable. */
	file->bytes = malloc(len);
	if (file->bytes == NULL) {
		return sode_fail_nomem();
	}
	elf_version(EV_CURRENT);
	file->elf = elf_memory(memcpy(file->bytes, bytes, len), len);
	rc = file->elf != NULL ? read_sections(file, len) : fail_libelf();
	if (rc == 0) {
		rc = read_functions(file);
	}
	return rc != 0 ? rc : sode_elf_read_lines(file);
}

void
sode_elf_close(struct sode_elf_file *file)
{
	free(file->lines);
	free(file->functions);
	free(file->sections);
	elf_end(file->elf);
	free(file->bytes);
}

const char *
sode_elf_symbol_name(const struct sode_elf_file *file, const Elf64_Sym *symbol)
{
	const char *name = elf_strptr(file->elf, file->symbol_names, symbol->st_name);

	if (ELF64_ST_TYPE(symbol->st_info) == STT_SECTION &&
	    symbol->st_shndx < file->section_count) {
		name = file->sections[symbol->st_shndx].name;
	}
	return name != NULL ? name : "?";
}

const struct sode_function *
sode_elf_function_at(const struct sode_elf_file *file, uint32_t section, int64_t start)
{
	struct sode_function key = {.section = section, .start = start};

	if (start < 0 || start > SODE_MAX_OBJECT) {
		return NULL;
	}
	return bsearch(&key, file->functions, file->function_count, sizeof(key), compare_functions);
}

const struct sode_section *
sode_elf_find_section(const struct sode_elf_file *file, const char *name)
{
	for (size_t i = 1; i < file->section_count; i++) {
		const struct sode_section *section = &file->sections[i];

		if (section->bytes != NULL && strcmp(section->name, name) == 0) {
			return section;
		}
	}
	return NULL;
}
