/* SPDX-License-Identifier: BSD-3-Clause */

/* Files that are written, cut, synced, renamed and deleted at random. */

#include "soak.h"

#define PREFIX "files/"
#define FILES 16
#define MAX_SIZE (128U << 10)
#define MAX_WRITE (24U << 10)

static struct copy {
	bool exists;
	uint32_t size;
	/* Zeros past `size`. */
	uint8_t bytes[MAX_SIZE];
} g_copies[FILES];

struct name {
	char text[sizeof(PREFIX "a")];
};

static struct name
name_of(const struct copy *copy)
{
	struct name name = {PREFIX "a"};

	name.text[strlen(PREFIX)] += copy - g_copies;
	return name;
}

static void
check_bytes(struct sode_file *file, const struct copy *copy)
{
	static uint8_t got[MAX_SIZE + 1];

	EXPECT(sode_pread(file, got, sizeof(got), 0) == copy->size);
	EXPECT(memcmp(got, copy->bytes, copy->size) == 0);
}

static void
write_some(struct sode_file *file, struct copy *copy)
{
	uint32_t len = 1 + draw(MAX_WRITE), offset = draw(MAX_SIZE - len);
	uint8_t *bytes = random_bytes(draw(UINT64_MAX), len);

	EXPECT(sode_pwrite(file, bytes, len, offset) == len);
	memcpy(copy->bytes + offset, bytes, len);
	copy->size = spdk_max(copy->size, offset + len);
	free(bytes);
}

static void
edit(struct copy *copy)
{
	struct sode_file *file;

	EXPECT(sode_open(g_soak.volume, name_of(copy).text, SODE_OPEN_CREATE, &file) == 0);
	copy->exists = true;
	if (draw(4) == 0) {
		copy->size = draw(MAX_SIZE);
		memset(copy->bytes + copy->size, 0, MAX_SIZE - copy->size);
		EXPECT(sode_truncate(file, copy->size) == 0);
	} else {
		write_some(file, copy);
	}
	if (draw(3) == 0) {
		EXPECT(sode_sync(file) == 0);
		g_soak.syncs++;
	}
	check_bytes(file, copy);
	sode_close(file);
}

void
files_change(void)
{
	struct copy *copy = &g_copies[draw(FILES)], *other = &g_copies[draw(FILES)];
	int expected = copy->exists ? 0 : -ENOENT;
	uint64_t choice = draw(10);

	if (choice == 0) {
		EXPECT(sode_delete(g_soak.volume, name_of(copy).text) == expected);
		memset(copy, 0, sizeof(*copy));
	} else if (choice <= 2 && other != copy) {
		EXPECT(sode_rename(g_soak.volume, name_of(copy).text, name_of(other).text) ==
		       expected);
		if (copy->exists) {
			*other = *copy;
			memset(copy, 0, sizeof(*copy));
			g_soak.renames++;
		}
	} else {
		edit(copy);
	}
	g_soak.file_operations++;
}

static int
check_listed(const char *name, uint64_t size, void *count)
{
	uint8_t index = name[strlen(PREFIX)] - 'a';
	struct sode_file *file;

	EXPECT(index < FILES && g_copies[index].exists && g_copies[index].size == size);
	EXPECT(sode_open(g_soak.volume, name, 0, &file) == 0);
	check_bytes(file, &g_copies[index]);
	sode_close(file);
	++*(int *)count;
	return 0;
}

void
files_check(void)
{
	int listed = 0, existing = 0;

	EXPECT(sode_list_prefix(g_soak.volume, PREFIX, check_listed, &listed) == 0);
	for (int i = 0; i < FILES; i++) {
		existing += g_copies[i].exists;
	}
	EXPECT(listed == existing);
}
