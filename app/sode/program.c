/* SPDX-License-Identifier: BSD-3-Clause */

/* Telling a program's kind, loading it, and verify. */

#include "program.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process.h"
#include "program/elf_file.h"

#define SCAN_ARGUMENTS 3

static bool
has_name(const struct btf *btf, const struct btf_type *type, const char *name)
{
	const char *own = btf__name_by_offset(btf, type->name_off);

	return own && strcmp(own, name) == 0;
}

/* Looks through typedefs and qualifiers. NULL if the type is not of that BTF_KIND_*. */
static const struct btf_type *
resolve(const struct btf *btf, uint32_t id, int wanted)
{
	int resolved = btf__resolve_type(btf, id);
	const struct btf_type *type = resolved > 0 ? btf__type_by_id(btf, resolved) : NULL;

	return type && btf_kind(type) == wanted ? type : NULL;
}

static enum cli_kind
kind_of_function(const struct btf *btf, const struct btf_type *function)
{
	const struct btf_type *prototype = resolve(btf, function->type, BTF_KIND_FUNC_PROTO);
	const struct btf_type *pointer, *context = NULL;

	if (!prototype || btf_vlen(prototype) == 0) {
		return CLI_KIND_UNKNOWN;
	}
	if ((pointer = resolve(btf, btf_params(prototype)->type, BTF_KIND_PTR))) {
		context = resolve(btf, pointer->type, BTF_KIND_STRUCT);
	}
	if (context && (has_name(btf, context, "bpf_sode") || has_name(btf, context, "bpf_xrp"))) {
		return CLI_KIND_CHAIN;
	}
	return btf_vlen(prototype) >= SCAN_ARGUMENTS ? CLI_KIND_SCAN : CLI_KIND_UNKNOWN;
}

/* NULL if it has none that is sound. libbpf's own reader of ELF crashes on some damage. */
static struct btf *
read_types(const char *path)
{
	struct sode_elf_file file = {};
	struct btf *btf = NULL;
	struct stat st;
	void *bytes;
	int fd;

	/* A pipe can be read only once. */
	if (stat(path, &st) != 0 || !S_ISREG(st.st_mode) ||
	    (fd = open(path, O_RDONLY | O_CLOEXEC)) < 0) {
		return NULL;
	}
	bytes = mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (bytes == MAP_FAILED) {
		return NULL;
	}
	libbpf_set_print(NULL);
	if (sode_elf_open(&file, bytes, st.st_size) == 0) {
		const struct sode_section *section = sode_elf_find_section(&file, ".BTF");

		btf = section ? btf__new(section->bytes, section->header->sh_size) : NULL;
	}
	sode_elf_close(&file);
	munmap(bytes, st.st_size);
	return btf;
}

/* From the entry's prototype. Whatever is wrong with the object is left for its loading to say. */
static enum cli_kind
declared_kind(const struct cli_args *args)
{
	struct btf *btf = read_types(args->operands[0]);
	const char *entry = args->text[OPT_ENTRY];
	enum cli_kind kind = CLI_KIND_UNKNOWN;
	int candidates = 0;

	if (!btf) {
		return CLI_KIND_UNKNOWN;
	}
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (btf_is_func(type) &&
		    (entry ? has_name(btf, type, entry) : btf_vlen(type) == BTF_FUNC_GLOBAL)) {
			kind = kind_of_function(btf, type);
			candidates++;
		}
	}
	btf__free(btf);
	return candidates == 1 ? kind : CLI_KIND_UNKNOWN;
}

int
cli_expect_kind(const struct cli_args *args, enum cli_kind kind)
{
	enum cli_kind declared = declared_kind(args);

	if (declared == kind || declared == CLI_KIND_UNKNOWN) {
		return 0;
	}
	return cli_misuse("%s is %s", args->operands[0],
			  declared == CLI_KIND_SCAN
				  ? "a scan program, since it takes an output, an input and a "
				    "length: 'sode scan' runs it"
				  : "a chain program, since it takes a struct bpf_sode: 'sode "
				    "chain' runs it");
}

int
cli_load_program(struct cli_session *session, const struct cli_args *args, enum cli_kind kind)
{
	struct sode_program_opts opts = {
		.size = sizeof(opts),
		.entry = args->text[OPT_ENTRY],
		.flags = kind == CLI_KIND_SCAN ? SODE_PROGRAM_SCAN : 0,
	};
	int rc;

	cli_allow_abandon(true);
	rc = sode_program_load_file(session->conn, args->operands[0], &opts, &session->program);
	cli_allow_abandon(false);
	return cli_check(rc);
}

static int
print_verdict(const struct sode_program *program, const struct cli_args *args)
{
	char hash[SODE_PROGRAM_HASH_SIZE];
	int rc = sode_program_get_hash(program, hash);

	if (args->text[OPT_HASH] == NULL) {
		printf("%s: ok\n", args->operands[0]);
	} else if (rc == 0) {
		puts(hash);
	}
	return cli_check(rc);
}

int
cli_verify(const struct cli_args *args)
{
	enum cli_kind kind = args->text[OPT_SCAN] ? CLI_KIND_SCAN : declared_kind(args);
	struct cli_session session = {};
	int status;

	if ((args->text[OPT_SCAN] && (status = cli_expect_kind(args, kind))) ||
	    (args->text[OPT_TARGET] && (status = cli_connect(&session, args))) ||
	    (status = cli_load_program(&session, args, kind))) {
		return cli_close(&session, status);
	}
	return cli_close(&session, print_verdict(session.program, args));
}
