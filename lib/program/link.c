/* SPDX-License-Identifier: BSD-3-Clause */

/* Gathers the functions and data sections that an entry uses, and resolves their references. */

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "program/object.h"
#include "sode/bpf.h"
#include "util/error.h"

#define INSN_SIZE sizeof(struct bpf_insn)

/* A pointer in data. elf.h has only the relocations of code. */
#define RELOC_POINTER 2

/* The arena's own alignment. */
#define MAX_ALIGNMENT 64U

struct placement {
	/* For data: whether the program uses it, and its offset in the program's data. */
	bool used;
	uint32_t offset;
	/* For code: each instruction's relocation, or NULL. Made when first needed. */
	const Elf64_Rel **relocations;
};

struct linker {
	struct sode_object *object;
	const struct sode_elf_file *file;
	/* One for each section. */
	struct placement *placements;
	/* The data sections in use, in the order that they were found. */
	uint32_t *used;
	uint32_t used_count;
	/* For each function, 1 + where its copy starts, or 0. */
	uint32_t *copies;
	uint32_t data_size;
	struct bpf_insn insns[SODE_MAX_INSNS];
	/* For each wide load of a data address, the symbol. */
	const Elf64_Sym *addresses[SODE_MAX_INSNS];
	char data[SODE_MAX_PROGRAM_DATA];
};

static int
fail_relocation(void)
{
	return sode_fail(-ENOEXEC, "has a relocation that is damaged or not supported");
}

/* Appends a function, unless it is there already, and gives the index of its first instruction. */
static int
use_function(struct linker *linker, const struct sode_function *function, uint32_t *start)
{
	struct sode_object *object = linker->object;
	uint32_t *copy = &linker->copies[function - linker->file->functions];
	const char *code = linker->file->sections[function->section].bytes;
	const struct sode_line *line = NULL, *next;

	if (*copy != 0) {
		*start = *copy - 1;
		return 0;
	}
	if (function->end == function->start) {
		return sode_fail(-ENOEXEC, "uses function '%s', which has no code", function->name);
	}
	if (function->end - function->start > SODE_MAX_INSNS - object->insn_count) {
		return sode_fail(
			-E2BIG, "needs function '%s', which takes the program past %u instructions",
			function->name, SODE_MAX_INSNS);
	}
	*start = object->insn_count;
	*copy = *start + 1;
	for (uint32_t number = function->start; number < function->end; number++) {
		next = sode_elf_line_at(linker->file, function->section, number);
		/* Line 0 marks code that the compiler merged. The line before it is the nearest. */
		line = next != NULL && next->number != 0 ? next : line;
		memcpy(&linker->insns[object->insn_count], code + number * INSN_SIZE, INSN_SIZE);
		object->origins[object->insn_count++] =
			(struct sode_origin){function, number, line};
	}
	return 0;
}

static int
find_symbol(const struct linker *linker, const Elf64_Rel *relocation, const Elf64_Sym **out)
{
	const struct sode_elf_file *file = linker->file;
	const Elf64_Sym *symbol;

	if (ELF64_R_SYM(relocation->r_info) >= file->symbol_count) {
		return fail_relocation();
	}
	symbol = &file->symbols[ELF64_R_SYM(relocation->r_info)];
	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= file->section_count) {
		return sode_fail(-ENOEXEC, "uses the undefined symbol '%s'",
				 sode_elf_symbol_name(file, symbol));
	}
	*out = symbol;
	return 0;
}

/* A static variable is reached through its section's symbol. This finds its own name. */
static const char *
name_of(const struct sode_elf_file *file, const Elf64_Sym *symbol, uint64_t addend)
{
	for (size_t i = 0; i < file->symbol_count; i++) {
		const Elf64_Sym *other = &file->symbols[i];

		if (other->st_shndx == symbol->st_shndx &&
		    symbol->st_value + addend - other->st_value < other->st_size) {
			return sode_elf_symbol_name(file, other);
		}
	}
	return sode_elf_symbol_name(file, symbol);
}

static int
use_data(struct linker *linker, const Elf64_Sym *symbol, uint64_t addend)
{
	const struct sode_section *section = &linker->file->sections[symbol->st_shndx];
	struct placement *placement = &linker->placements[symbol->st_shndx];

	if (strcmp(section->name, "maps") == 0 || strcmp(section->name, ".maps") == 0) {
		return sode_fail(
			-ENOEXEC,
			"uses the map '%s': SODE has no maps, so keep state in the scratch",
			name_of(linker->file, symbol, addend));
	}
	if (section->header->sh_flags & SHF_EXECINSTR) {
		return sode_fail(-ENOEXEC,
				 "takes the address of '%s': function pointers are not supported",
				 name_of(linker->file, symbol, addend));
	}
	if (!placement->used) {
		placement->used = true;
		linker->used[linker->used_count++] = symbol->st_shndx;
	}
	return 0;
}

static int
find_relocation(struct linker *linker, const struct sode_origin *origin, const Elf64_Rel **out)
{
	const struct sode_section *section = &linker->file->sections[origin->function->section];
	struct placement *placement = &linker->placements[origin->function->section];
	size_t count = section->header->sh_size / INSN_SIZE;

	if (placement->relocations == NULL) {
		placement->relocations = calloc(count, sizeof(const Elf64_Rel *));
		if (placement->relocations == NULL) {
			return sode_fail_nomem();
		}
		for (size_t i = 0; i < section->relocation_count; i++) {
			const Elf64_Rel *relocation = &section->relocations[i];

			if (relocation->r_offset / INSN_SIZE < count) {
				placement->relocations[relocation->r_offset / INSN_SIZE] =
					relocation;
			}
		}
	}
	*out = placement->relocations[origin->number];
	return 0;
}

/* Without a symbol, a call is relative to its own place in its section. */
static int
link_call(struct linker *linker, uint32_t at, const Elf64_Sym *symbol)
{
	const struct sode_origin *origin = &linker->object->origins[at];
	int64_t from = symbol != NULL ? (int64_t)(symbol->st_value / INSN_SIZE) : origin->number;
	const struct sode_function *callee = sode_elf_function_at(
		linker->file, symbol != NULL ? symbol->st_shndx : origin->function->section,
		from + 1 + linker->insns[at].imm);
	uint32_t start = 0;
	int rc;

	if (callee == NULL) {
		return sode_fail(-ENOEXEC, "calls something that is not a function");
	}
	rc = use_function(linker, callee, &start);
	linker->insns[at].imm = (int32_t)start - (int32_t)at - 1;
	return rc;
}

static int
link_insn(struct linker *linker, uint32_t at)
{
	const struct sode_origin *origin = &linker->object->origins[at];
	struct bpf_insn insn = linker->insns[at];
	const Elf64_Rel *relocation = NULL;
	const Elf64_Sym *symbol = NULL;
	int rc = find_relocation(linker, origin, &relocation);

	if (rc == 0 && relocation != NULL) {
		rc = find_symbol(linker, relocation, &symbol);
	}
	if (rc != 0) {
		return rc;
	}
	if (sode_insn_is_local_call(insn)) {
		return link_call(linker, at, symbol);
	}
	if (symbol == NULL) {
		return 0;
	}
	if (ELF64_R_TYPE(relocation->r_info) != R_BPF_64_64 || insn.code != SODE_OP_WIDE ||
	    origin->number + 1 == origin->function->end) {
		return fail_relocation();
	}
	linker->addresses[at] = symbol;
	return use_data(linker, symbol, insn.imm);
}

static uint64_t
address_of(const struct linker *linker, const Elf64_Sym *symbol)
{
	return SODE_DATA_ORIGIN + linker->placements[symbol->st_shndx].offset + symbol->st_value;
}

/* Visits a data section's pointers: to find what they use or, once it is placed, to set them. */
static int
link_pointers(struct linker *linker, uint32_t index, bool placed)
{
	const struct sode_section *section = &linker->file->sections[index];
	int rc = 0;

	for (size_t i = 0; i < section->relocation_count && rc == 0; i++) {
		const Elf64_Rel *relocation = &section->relocations[i];
		uint32_t type = ELF64_R_TYPE(relocation->r_info);
		const Elf64_Sym *symbol = NULL;
		uint64_t pointer;

		/* Before version 13, clang gave pointers in data the type of those in code. */
		if ((type != RELOC_POINTER && type != R_BPF_64_64) || section->bytes == NULL ||
		    section->header->sh_size < sizeof(pointer) ||
		    relocation->r_offset > section->header->sh_size - sizeof(pointer)) {
			rc = fail_relocation();
			break;
		}
		memcpy(&pointer, (const char *)section->bytes + relocation->r_offset,
		       sizeof(pointer));
		rc = find_symbol(linker, relocation, &symbol);
		if (rc == 0 && !placed) {
			rc = use_data(linker, symbol, pointer);
		} else if (rc == 0) {
			pointer += address_of(linker, symbol);
			memcpy(linker->data + linker->placements[index].offset +
				       relocation->r_offset,
			       &pointer, sizeof(pointer));
		}
	}
	return rc == 0 ? 0 : sode_fail(rc, "section %s %s", section->name, sode_last_error());
}

/* Places the sections that have contents, or those that are zeros. */
static int
place_data(struct linker *linker, bool zeros)
{
	for (uint32_t i = 0; i < linker->used_count; i++) {
		const struct sode_section *section = &linker->file->sections[linker->used[i]];
		uint64_t size = section->header->sh_size;
		uint32_t alignment = MIN(MAX(section->header->sh_addralign, 1), MAX_ALIGNMENT);
		uint32_t offset = roundup(linker->data_size, alignment);

		if ((section->bytes == NULL) != zeros) {
			continue;
		}
		if (size > SODE_MAX_PROGRAM_DATA || offset + size > SODE_MAX_PROGRAM_DATA) {
			return sode_fail(-E2BIG,
					 "section %s takes the constants and variables past %u KiB",
					 section->name, SODE_MAX_PROGRAM_DATA >> 10);
		}
		if (!zeros) {
			memcpy(linker->data + offset, section->bytes, size);
		}
		linker->placements[linker->used[i]].offset = offset;
		linker->data_size = offset + size;
	}
	return 0;
}

static int
link_data(struct linker *linker)
{
	int rc = 0;

	for (uint32_t i = 0; i < linker->used_count && rc == 0; i++) {
		rc = link_pointers(linker, linker->used[i], false);
	}
	/* Zeros go last, where they need not travel or be copied. */
	for (int zeros = 0; zeros <= 1 && rc == 0; zeros++) {
		rc = place_data(linker, zeros);
	}
	for (uint32_t i = 0; i < linker->used_count && rc == 0; i++) {
		rc = link_pointers(linker, linker->used[i], true);
	}
	for (uint32_t at = 0; at < linker->object->insn_count && rc == 0; at++) {
		if (linker->addresses[at] != NULL) {
			uint64_t pointer =
				address_of(linker, linker->addresses[at]) + linker->insns[at].imm;

			linker->insns[at].imm = (int32_t)pointer;
			linker->insns[at + 1].imm = (int32_t)(pointer >> 32);
		}
	}
	return rc;
}

static int
write_bytecode(const struct linker *linker)
{
	struct sode_object *object = linker->object;
	struct sode_bytecode_header header = {
		.magic = SODE_BYTECODE_MAGIC,
		.version = SODE_BYTECODE_VERSION,
		.insn_count = object->insn_count,
		.data_size = linker->data_size,
		.image_size = linker->data_size,
	};
	char *next;

	while (header.image_size > 0 && linker->data[header.image_size - 1] == 0) {
		header.image_size--;
	}
	object->bytecode_len = sizeof(header) + header.insn_count * INSN_SIZE + header.image_size;
	object->bytecode = malloc(object->bytecode_len);
	if (object->bytecode == NULL) {
		return sode_fail_nomem();
	}
	next = mempcpy(object->bytecode, &header, sizeof(header));
	next = mempcpy(next, linker->insns, header.insn_count * INSN_SIZE);
	memcpy(next, linker->data, header.image_size);
	return 0;
}

/* Returns how many instructions this adds. */
static uint32_t
add_scan_prologue(struct linker *linker, const struct sode_function *entry)
{
	struct sode_object *object = linker->object;

	memcpy(linker->insns, sode_scan_prologue, sizeof(sode_scan_prologue));
	while (object->insn_count < SODE_SCAN_PROLOGUE_LEN) {
		object->origins[object->insn_count++] =
			(struct sode_origin){.function = entry, .number = entry->start};
	}
	return object->insn_count;
}

static int
link_all(struct linker *linker, const struct sode_function *entry, uint32_t *insn)
{
	uint32_t first =
		linker->object->kind == SODE_KIND_SCAN ? add_scan_prologue(linker, entry) : 0;
	uint32_t start;
	int rc = use_function(linker, entry, &start);

	/* The count grows as calls bring in more functions. */
	for (uint32_t at = first; at < linker->object->insn_count && rc == 0; at++) {
		rc = link_insn(linker, at);
		if (rc != 0) {
			*insn = at;
		}
	}
	if (rc == 0) {
		rc = link_data(linker);
	}
	return rc != 0 ? rc : write_bytecode(linker);
}

int
sode_object_link(struct sode_object *object, const struct sode_function *entry, uint32_t *insn)
{
	const struct sode_elf_file *file = &object->file;
	struct linker *linker = calloc(1, sizeof(*linker));
	int rc;

	if (linker == NULL) {
		return sode_fail_nomem();
	}
	linker->object = object;
	linker->file = file;
	linker->placements = calloc(file->section_count, sizeof(*linker->placements));
	linker->used = calloc(file->section_count, sizeof(*linker->used));
	linker->copies = calloc(file->function_count, sizeof(*linker->copies));
	if (linker->placements == NULL || linker->used == NULL || linker->copies == NULL) {
		rc = sode_fail_nomem();
	} else {
		rc = link_all(linker, entry, insn);
	}

	for (size_t i = 0; linker->placements != NULL && i < file->section_count; i++) {
		free(linker->placements[i].relocations);
	}
	free(linker->copies);
	free(linker->used);
	free(linker->placements);
	free(linker);
	return rc;
}
