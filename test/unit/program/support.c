/* SPDX-License-Identifier: BSD-3-Clause */

#include "support.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

struct listing *
listing_start(void)
{
	static struct listing listing;

	listing.header = (struct sode_bytecode_header){.magic = SODE_BYTECODE_MAGIC,
						       .version = SODE_BYTECODE_VERSION};
	return &listing;
}

struct listing *
listing_append(struct listing *listing, const struct bpf_insn *insns, size_t count)
{
	assert_true(listing->header.insn_count + count <= COUNT(listing->insns));
	memcpy(&listing->insns[listing->header.insn_count], insns, count * sizeof(*insns));
	listing->header.insn_count += count;
	return listing;
}

size_t
listing_size(const struct listing *listing)
{
	return sizeof(listing->header) + listing->header.insn_count * sizeof(listing->insns[0]);
}

static struct sode_code *
compile(const void *bytecode, size_t len)
{
	struct sode_code *code = NULL;
	uint32_t insn;

	if (sode_code_compile(bytecode, len, &code, &insn) != 0) {
		fail_msg("instruction %d %s", (int)insn, sode_last_error());
	}
	return code;
}

struct sode_code *
listing_compile(const struct listing *listing)
{
	return compile(listing, listing_size(listing));
}

void *
read_built(const char *name, size_t *len)
{
	char self[PATH_MAX], path[2 * PATH_MAX];
	struct stat status;
	FILE *file;
	void *bytes;

	assert_non_null(realpath("/proc/self/exe", self));
	snprintf(path, sizeof(path), "%s/%s", dirname(self), name);
	assert_int_equal(stat(path, &status), 0);
	*len = status.st_size;
	bytes = malloc(*len);
	file = fopen(path, "re");
	if (bytes == NULL || file == NULL) {
		abort();
	}
	assert_int_equal(fread(bytes, 1, *len, file), *len);
	fclose(file);
	return bytes;
}

struct sode_object *
parse_built(const char *name, const char *entry)
{
	struct sode_object *object = NULL;
	size_t len;
	void *elf = read_built(name, &len);

	if (sode_object_parse(name, elf, len, entry, SODE_KIND_CHAIN, &object) != 0) {
		fail_msg("%s", sode_last_error());
	}
	free(elf);
	return object;
}

struct sode_code *
compile_object(const struct sode_object *object)
{
	size_t len;
	const void *bytecode = sode_object_bytecode(object, &len);

	return compile(bytecode, len);
}

uint8_t *
arena_create(const struct sode_code *code, uint32_t size)
{
	const struct sode_code_layout *layout = sode_code_layout(code);
	size_t page = getpagesize(), span = roundup(size, page);
	uint8_t *guard = mmap(NULL, span + 2 * page, PROT_NONE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	assert_ptr_not_equal(guard, MAP_FAILED);
	assert_in_range(layout->prefix_size, SODE_CONTEXT_SIZE + layout->image_size, size);
	assert_int_equal(mprotect(guard + page, span, PROT_READ | PROT_WRITE), 0);
	memcpy(guard + page + SODE_CONTEXT_SIZE, layout->image, layout->image_size);
	return guard + page;
}

void
arena_destroy(uint8_t *arena, uint32_t size)
{
	size_t page = getpagesize();

	assert_int_equal(munmap(arena - page, size + 2 * page), 0);
}

struct sode_outcome
run_with(const struct sode_code *code, uint32_t size, uint32_t fuel, uint64_t argument)
{
	uint8_t *arena = arena_create(code, size);
	struct sode_outcome outcome;

	memcpy(arena, &argument, sizeof(argument));
	sode_code_run(code, arena, size, fuel, &outcome);
	for (size_t at = size; at % getpagesize() != 0; at++) {
		assert_int_equal(arena[at], 0);
	}
	arena_destroy(arena, size);
	return outcome;
}

uint64_t
random_next(uint64_t *seed)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*seed ^ *seed >> 32) * 0xd6e8feb86659fd93ULL ^ *seed >> 29;
}

void
assert_error_has(const char *text)
{
	if (strstr(sode_last_error(), text) == NULL) {
		fail_msg("\"%s\" lacks \"%s\"", sode_last_error(), text);
	}
}
