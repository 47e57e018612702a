/* SPDX-License-Identifier: BSD-3-Clause */

#include "library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "app/sode/process.h"

static int
find_entry(Elf *elf, uint8_t *base, const char *entry, struct native_library *library)
{
	const char *found = NULL;
	Elf_Scn *section = NULL;
	GElf_Shdr header = {};
	GElf_Sym symbol;

	while (header.sh_type != SHT_SYMTAB && (section = elf_nextscn(elf, section)) != NULL) {
		gelf_getshdr(section, &header);
	}
	for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol) != NULL; i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
		    (entry != NULL ? strcmp(name, entry) != 0
				   : GELF_ST_BIND(symbol.st_info) == STB_LOCAL)) {
			continue;
		}
		if (found != NULL) {
			return cli_fail("%s has several global functions, such as '%s' and '%s': "
					"name the entry, or make the others static",
					library->name, found, name);
		}
		found = name;
		library->entry = (int (*)(struct bpf_sode *))(base + symbol.st_value);
	}
	if (found == NULL && entry != NULL) {
		return cli_fail("%s has no function called '%s'", library->name, entry);
	}
	return found != NULL ? 0 : cli_fail("%s has no global function", library->name);
}

/* The variables come last, after whatever the loader has made read-only. */
static void
find_spans(Elf *elf, uint8_t *base, struct native_library *library)
{
	uint64_t end = 0, fixed_end = 0;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment) != NULL; i++) {
		uint64_t segment_end = segment.p_vaddr + segment.p_memsz;
		uint64_t fixed = segment.p_flags & PF_W ? segment.p_vaddr : segment_end;

		if (segment.p_type == PT_LOAD || segment.p_type == PT_GNU_RELRO) {
			end = segment_end > end ? segment_end : end;
			fixed = segment.p_type == PT_GNU_RELRO ? segment_end : fixed;
			fixed_end = fixed > fixed_end ? fixed : fixed_end;
		}
	}
	library->whole = (struct native_span){base, end};
	library->variables = (struct native_span){base + fixed_end, end - fixed_end};
}

int
native_library_load(const char *name, const char *path, const char *entry,
		    struct native_library *library)
{
	void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	struct link_map *map;
	Dl_info info;
	int status, fd;
	Elf *elf;

	if (handle == NULL || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0) {
		return cli_fail("%s: cannot load what was built: %s", name, dlerror());
	}
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0) {
		return cli_fail_errno(path);
	}
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf == NULL || dladdr(map->l_ld, &info) == 0) {
		status = cli_fail("%s: cannot read what was built: %s", name, elf_errmsg(-1));
	} else {
		library->name = name;
		library->pulls = dlsym(handle, "sode_native_pulls_") != NULL;
		find_spans(elf, info.dli_fbase, library);
		status = find_entry(elf, info.dli_fbase, entry, library);
	}
	elf_end(elf);
	close(fd);
	return status;
}
