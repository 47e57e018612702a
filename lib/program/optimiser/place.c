/* SPDX-License-Identifier: BSD-3-Clause */

/* Lays an object's code and constants out after the imports, and resolves what refers to them. */

#include <libelf.h>
#include <string.h>
#include <sys/param.h>

#include "program/optimiser/optimiser.h"

#define NAME(function) #function

static const char *const g_imports[] = {SODE_IMPORTS(NAME)};

#define IMPORT_COUNT (sizeof(g_imports) / sizeof(g_imports[0]))

struct placer {
	Elf *elf;
	uint8_t *code;
	/* Where each section lies in the code, or 0. */
	uint32_t *starts;
	size_t section_count;
	const Elf64_Sym *symbols;
	size_t symbol_count;
	size_t names;
};

static uint32_t
place_section(struct placer *placer, Elf_Scn *section, uint32_t end)
{
	const Elf64_Shdr *header = elf64_getshdr(section);
	uint64_t start = roundup(end, MAX(header->sh_addralign, 1));

	if (header->sh_type != SHT_PROGBITS || (header->sh_flags & SHF_WRITE)) {
		sode_give_up("the machine code has variables");
	}
	if (start + header->sh_size > SODE_MAX_MACHINE_CODE) {
		sode_give_up("the machine code is over %u MiB", SODE_MAX_MACHINE_CODE >> 20);
	}
	placer->starts[elf_ndxscn(section)] = start;
	memcpy(placer->code + start, elf_getdata(section, NULL)->d_buf, header->sh_size);
	return start + header->sh_size;
}

static const char *
name_of(const struct placer *placer, const Elf64_Sym *symbol)
{
	return elf_strptr(placer->elf, placer->names, symbol->st_name);
}

static uint32_t
place_of(const struct placer *placer, const Elf64_Sym *symbol)
{
	if (symbol->st_shndx >= placer->section_count || placer->starts[symbol->st_shndx] == 0) {
		sode_give_up("the machine code needs %s", name_of(placer, symbol));
	}
	return placer->starts[symbol->st_shndx] + symbol->st_value;
}

static uint32_t
place_of_import(const struct placer *placer, const Elf64_Sym *symbol)
{
	for (size_t i = 0; i < IMPORT_COUNT; i++) {
		if (strcmp(name_of(placer, symbol), g_imports[i]) == 0) {
			return i * sizeof(void *);
		}
	}
	sode_give_up("the machine code calls %s", name_of(placer, symbol));
}

static uint32_t
target_of(const struct placer *placer, const Elf64_Rela *relocation)
{
	const Elf64_Sym *symbol = &placer->symbols[ELF64_R_SYM(relocation->r_info)];

	switch (ELF64_R_TYPE(relocation->r_info)) {
	case R_X86_64_PC32:
	case R_X86_64_PLT32:
		return place_of(placer, symbol);
	case R_X86_64_GOTPCREL:
	case R_X86_64_GOTPCRELX:
	case R_X86_64_REX_GOTPCRELX:
		return place_of_import(placer, symbol);
	default:
		sode_give_up("the machine code depends on its address");
	}
}

static void
relocate(const struct placer *placer, Elf_Scn *section)
{
	const Elf_Data *data = elf_getdata(section, NULL);
	const Elf64_Rela *relocations = data->d_buf;
	uint32_t start = placer->starts[elf64_getshdr(section)->sh_info];

	for (size_t i = 0; start != 0 && i < data->d_size / sizeof(*relocations); i++) {
		uint32_t at = start + relocations[i].r_offset;
		uint32_t distance =
			target_of(placer, &relocations[i]) + relocations[i].r_addend - at;

		memcpy(placer->code + at, &distance, sizeof(distance));
	}
}

static uint32_t
find_entry(const struct placer *placer)
{
	for (size_t i = 0; i < placer->symbol_count; i++) {
		if (strcmp(name_of(placer, &placer->symbols[i]), SODE_ENTRY_NAME) == 0) {
			return place_of(placer, &placer->symbols[i]);
		}
	}
	sode_give_up("the machine code has no entry");
}

const void *
sode_place(LLVMMemoryBufferRef object, struct sode_optimiser_reply *reply)
{
	struct placer placer = {.code = sode_allocate(1, SODE_MAX_MACHINE_CODE)};

	elf_version(EV_CURRENT);
	placer.elf = elf_memory((char *)LLVMGetBufferStart(object), LLVMGetBufferSize(object));
	if (placer.elf == NULL || elf_getshdrnum(placer.elf, &placer.section_count) != 0) {
		sode_give_up("%s", elf_errmsg(-1));
	}
	placer.starts = sode_allocate(placer.section_count, sizeof(*placer.starts));
	reply->size = IMPORT_COUNT * sizeof(void *);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(placer.elf, section)) != NULL;) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if ((header->sh_flags & SHF_ALLOC) && header->sh_size > 0) {
			reply->size = place_section(&placer, section, reply->size);
		} else if (header->sh_type == SHT_SYMTAB) {
			placer.symbols = elf_getdata(section, NULL)->d_buf;
			placer.symbol_count = header->sh_size / sizeof(*placer.symbols);
			placer.names = header->sh_link;
		}
	}
	reply->entry = find_entry(&placer);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(placer.elf, section)) != NULL;) {
		if (elf64_getshdr(section)->sh_type == SHT_RELA) {
			relocate(&placer, section);
		}
	}
	free(placer.starts);
	return placer.code;
}
