/* SPDX-License-Identifier: BSD-3-Clause */

/* An eBPF object file: its sections, symbols, functions and source lines. */

#ifndef SODE_PROGRAM_ELF_FILE_H
#define SODE_PROGRAM_ELF_FILE_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

struct sode_section {
	const char *name;
	const Elf64_Shdr *header;
	/* NULL for a section of zeros. */
	const void *bytes;
	const Elf64_Rel *relocations;
	size_t relocation_count;
};

/* Instructions are numbered from the start of their section, as llvm-objdump numbers them. */
struct sode_function {
	const char *name;
	bool global;
	uint32_t section;
	uint32_t start;
	uint32_t end;
};

/* The source of the instructions from `start` to the next record or the function's end. */
struct sode_line {
	const char *section;
	uint32_t start;
	uint32_t number;
	const char *path;
};

struct sode_elf_file {
	void *bytes;
	Elf *elf;
	struct sode_section *sections;
	size_t section_count;
	const Elf64_Sym *symbols;
	size_t symbol_count;
	size_t symbol_names;
	/* In order of section, then of start. */
	struct sode_function *functions;
	size_t function_count;
	/* In order of section name, then of start. */
	struct sode_line *lines;
	size_t line_count;
};

/* Reads a copy of `bytes` into a zeroed `file`, which needs closing even if this fails. */
int sode_elf_open(struct sode_elf_file *file, const void *bytes, size_t len);
void sode_elf_close(struct sode_elf_file *file);

/* The first of that name that has bytes, or NULL. */
const struct sode_section *sode_elf_find_section(const struct sode_elf_file *file,
						 const char *name);

/* A section's symbol goes by the section's name. Never NULL. */
const char *sode_elf_symbol_name(const struct sode_elf_file *file, const Elf64_Sym *symbol);

/* The function that starts at this instruction, or NULL. */
const struct sode_function *sode_elf_function_at(const struct sode_elf_file *file, uint32_t section,
						 int64_t start);

/* Fills `lines`. An object whose debug information is missing or damaged just has fewer. */
int sode_elf_read_lines(struct sode_elf_file *file);

/* The record that starts at this instruction, or NULL. */
const struct sode_line *sode_elf_line_at(const struct sode_elf_file *file, uint32_t section,
					 uint32_t start);

#endif
