/* SPDX-License-Identifier: BSD-3-Clause */

#include "fixture.h"

struct volume
volume_create(uint64_t capacity, uint32_t block_size, uint32_t cluster_size)
{
	struct sode_format_opts opts = {.size = sizeof(opts), .cluster_size = cluster_size};
	struct volume volume = {.ram = ram_disk_create(capacity, block_size, OLD_BYTE)};

	assert_ok(sode_fs_format(&volume.ram->disk, &opts));
	volume_remount(&volume, false);
	return volume;
}

void
volume_free(struct volume *volume)
{
	if (volume->fs != NULL) {
		assert_ok(sode_fs_unmount(volume->fs));
	}
	ram_disk_free(volume->ram);
}

void
volume_remount(struct volume *volume, bool read_only)
{
	if (volume->fs != NULL) {
		assert_ok(sode_fs_unmount(volume->fs));
	}
	assert_ok(sode_fs_mount(&volume->ram->disk, read_only, &volume->fs));
}

struct volume
volume_copy(const struct volume *volume)
{
	const struct sode_disk *disk = &volume->ram->disk;
	struct volume copy = {.ram = ram_disk_create(disk->capacity, disk->block_size, 0)};

	memcpy(copy.ram->bytes, volume->ram->bytes, disk->capacity);
	return copy;
}

struct sode_volume_info
volume_info(const struct volume *volume)
{
	struct sode_volume_info info = {.size = sizeof(info)};

	sode_fs_get_info(volume->fs, &info);
	return info;
}

struct sode_inode *
open_file(const struct volume *volume, const char *name, uint32_t flags)
{
	struct sode_inode *inode = NULL;

	assert_ok(sode_fs_open(volume->fs, name, flags, &inode));
	return inode;
}

void
append(struct sode_inode *inode, uint8_t byte, uint64_t len)
{
	uint8_t *bytes = malloc(len + 1);

	assert_ok(sode_inode_write(inode, memset(bytes, byte, len), len, sode_inode_size(inode)));
	free(bytes);
}

void
put_file(const struct volume *volume, const char *name, uint8_t byte, uint64_t len)
{
	struct sode_inode *inode = open_file(volume, name, SODE_OPEN_CREATE | SODE_OPEN_TRUNCATE);

	append(inode, byte, len);
	sode_inode_close(inode);
}

uint8_t *
read_map(const struct ram_disk *ram, const struct sode_extent_map *map)
{
	uint8_t *bytes = calloc(1, map->size + 1);

	for (uint64_t offset = 0, len; offset < map->size; offset += len) {
		uint64_t address;

		len = map->size - offset;
		address = sode_extent_map_lookup(map, offset, &len);
		memcpy(bytes + offset, ram->bytes + address, len);
	}
	return bytes;
}

struct sode_extent_map *
snapshot(struct sode_inode *inode)
{
	struct sode_map_source *source = sode_inode_map_source(inode);

	return source->snapshot(source);
}

bool
is_filled(const uint8_t *bytes, uint8_t byte, uint64_t len)
{
	return len == 0 || (bytes[0] == byte && memcmp(bytes, bytes + 1, len - 1) == 0);
}

void
assert_bytes(const struct volume *volume, struct sode_inode *inode, const uint8_t *expected,
	     uint64_t size)
{
	struct sode_extent_map *map = snapshot(inode);
	uint8_t *bytes;

	assert_int_equal(sode_inode_size(inode), size);
	assert_int_equal(map->size, size);
	assert_true(sode_extent_map_is_valid(map, volume->ram->disk.capacity));
	assert_true(sode_map_source_holds(sode_inode_map_source(inode), map));
	bytes = read_map(volume->ram, map);
	assert_int_equal(memcmp(bytes, expected, size), 0);
	free(bytes);
	sode_extent_map_put(map);
}

void
assert_filled(const struct volume *volume, struct sode_inode *inode, uint8_t byte, uint64_t size)
{
	uint8_t *expected = malloc(size + 1);

	assert_bytes(volume, inode, memset(expected, byte, size), size);
	free(expected);
}

void
assert_file(const struct volume *volume, const char *name, uint8_t byte, uint64_t size)
{
	struct sode_inode *inode = open_file(volume, name, 0);

	assert_filled(volume, inode, byte, size);
	sode_inode_close(inode);
}
