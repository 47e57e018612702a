/* SPDX-License-Identifier: BSD-3-Clause */

/* The object loader. An input is an ELF file. */

#include "fuzz.h"
#include "program/bytecode.h"
#include "util/error.h"

/* test_fuzz.py seeds it with the build's objects. */
void
fuzz_start(void)
{
}

bool
fuzz_one(struct fuzz_input input)
{
	struct sode_bytecode_header header;
	struct sode_object *object;
	const void *bytecode;
	char text[256];
	size_t len;
	int rc = sode_object_parse("x.o", input.next, input.left, NULL, SODE_KIND_CHAIN, &object);

	/* A function of the samples, which have many. */
	if (rc != 0 && strstr(sode_last_error(), "several global functions") != NULL) {
		rc = sode_object_parse("x.o", input.next, input.left, "spell_from_tables",
				       SODE_KIND_CHAIN, &object);
	}
	if (rc != 0) {
		FUZZ_CHECK(rc == -ENOEXEC || rc == -E2BIG);
		FUZZ_CHECK(strncmp(sode_last_error(), "x.o: ", 5) == 0);
		return false;
	}
	bytecode = sode_object_bytecode(object, &len);
	memcpy(&header, bytecode, sizeof(header));
	FUZZ_CHECK(header.insn_count <= SODE_MAX_INSNS && header.image_size <= header.data_size &&
		   header.data_size <= SODE_MAX_PROGRAM_DATA);
	FUZZ_CHECK(len == sizeof(header) + header.insn_count * 8UL + header.image_size);
	sode_object_label(object, text, sizeof(text));
	for (uint32_t insn = 0; insn <= header.insn_count; insn += 1 + insn / 2) {
		sode_object_locate(object, insn, text, sizeof(text));
	}
	sode_object_free(object);
	return true;
}
