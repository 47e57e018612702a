/* SPDX-License-Identifier: BSD-3-Clause */

#include "program/object.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

static int
find_entry(const struct sode_elf_file *file, const char *name, const struct sode_function **entry)
{
	for (size_t i = 0; i < file->function_count; i++) {
		const struct sode_function *function = &file->functions[i];

		if (name != NULL ? strcmp(function->name, name) != 0 : !function->global) {
			continue;
		}
		if (*entry != NULL) {
			return sode_fail(
				-ENOEXEC,
				"the object has several global functions, such as '%s' and '%s': "
				"name the entry, or make the others static",
				(*entry)->name, function->name);
		}
		*entry = function;
	}
	if (*entry == NULL && name != NULL) {
		return sode_fail(-ENOEXEC, "the object has no function '%s'", name);
	}
	return *entry != NULL ? 0 : sode_fail(-ENOEXEC, "the object has no global function");
}

int
sode_object_parse(const char *name, const void *elf, size_t len, const char *entry,
		  enum sode_kind kind, struct sode_object **out)
{
	struct sode_object *object = calloc(1, sizeof(*object));
	const struct sode_function *function = NULL;
	uint32_t insn = SODE_NO_INSN;
	char where[SODE_ERROR_MAX];
	int rc;

	if (object == NULL || (object->name = strdup(name)) == NULL) {
		free(object);
		return sode_fail(-ENOMEM, "%s: out of memory", name);
	}
	object->kind = kind;
	rc = sode_elf_open(&object->file, elf, len);
	if (rc == 0) {
		rc = find_entry(&object->file, entry, &function);
	}
	if (rc == 0) {
		rc = sode_object_link(object, function, &insn);
	}
	if (rc != 0) {
		sode_object_locate(object, insn, where, sizeof(where));
		sode_object_free(object);
		return sode_fail(rc, "%s %s", where, sode_last_error());
	}
	*out = object;
	return 0;
}

void
sode_object_free(struct sode_object *object)
{
	if (object != NULL) {
		sode_elf_close(&object->file);
		free(object->bytecode);
		free(object->name);
		free(object);
	}
}

const void *
sode_object_bytecode(const struct sode_object *object, size_t *len)
{
	*len = object->bytecode_len;
	return object->bytecode;
}

void
sode_object_label(const struct sode_object *object, char *buf, size_t size)
{
	snprintf(buf, size, "%s:%s", basename(object->name), object->origins[0].function->name);
}

void
sode_object_locate(const struct sode_object *object, uint32_t insn, char *buf, size_t size)
{
	const struct sode_origin *origin;

	if (insn >= object->insn_count) {
		snprintf(buf, size, "%s:", object->name);
		return;
	}
	origin = &object->origins[insn];
	if (origin->line != NULL) {
		snprintf(buf, size, "%s: instruction %u (%s:%u)", object->name, origin->number,
			 basename(origin->line->path), origin->line->number);
	} else if (origin->function != object->origins[0].function) {
		/* Each section counts from 0, so the number alone is not enough. */
		snprintf(buf, size, "%s: instruction %u (in %s)", object->name, origin->number,
			 origin->function->name);
	} else {
		snprintf(buf, size, "%s: instruction %u", object->name, origin->number);
	}
}
