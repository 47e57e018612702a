/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A volume's header and metadata. An input is a list of edits to a small volume. Each page that it
 * edits gets a good checksum, as does the seal, so only the checks on meaning stand in its way.
 */

#include "fuzz.h"
#include "spdk/crc32.h"
#include "test/unit/volume/ram_disk.h"
#include "volume/layout.h"

#define CAPACITY (640 * KIB)
#define CLUSTER (8 * KIB)
#define MAX_EDITS 16
#define MAX_PAGES 32
#define SEAL_ADDRESS (2 * PAGE)

struct edit {
	/* An index into g_pages. */
	uint8_t page;
	/* The bytes to change, less one. With the top bit, it is the page's last bytes that count.
	 */
	uint8_t len;
	uint16_t at;
	uint8_t bytes[4];
};

static struct ram_disk *g_ram;
static uint8_t g_image[CAPACITY];
static struct sode_layout g_layout;
/* The addresses of the pages of metadata that are in use, and of one that is not. */
static uint64_t g_pages[MAX_PAGES];
static size_t g_page_count;

static void
put(struct sode_fs *fs, const char *name, uint64_t len)
{
	static const uint8_t bytes[2 * CLUSTER];
	struct sode_inode *inode;

	FUZZ_CHECK(sode_fs_open(fs, name, SODE_OPEN_CREATE, &inode) == 0);
	FUZZ_CHECK(sode_inode_write(inode, bytes, len, sode_inode_size(inode)) == 0);
	FUZZ_CHECK(sode_inode_sync(inode) == 0);
	sode_inode_close(inode);
}

static void
make_volume(void)
{
	const struct sode_format_opts opts = {.size = sizeof(opts), .cluster_size = CLUSTER};
	struct sode_fs *fs;

	FUZZ_CHECK(sode_fs_format(&g_ram->disk, &opts) == 0);
	FUZZ_CHECK(sode_fs_mount(&g_ram->disk, false, &fs) == 0);
	put(fs, "a", CLUSTER);
	put(fs, "b", 10);
	put(fs, "a", CLUSTER + 1);
	put(fs, "empty", 0);
	FUZZ_CHECK(sode_fs_link(fs, "b", "link") == 0);
	FUZZ_CHECK(sode_fs_unmount(fs) == 0);
	FUZZ_CHECK(sode_layout_read(&g_ram->disk, &g_layout) == 0);
}

void
fuzz_start(void)
{
	uint64_t end;

	FUZZ_CHECK(start_spdk(NULL) == 0);
	g_ram = ram_disk_create(CAPACITY, 512, 0);
	make_volume();
	memcpy(g_image, g_ram->bytes, CAPACITY);
	end = g_layout.store_address + g_layout.md_offset + g_layout.md_pages * PAGE;
	for (uint64_t address = 0; address < end; address += PAGE) {
		if (!sode_is_blank(g_image + address, PAGE) || address + PAGE == end) {
			struct edit edit = {.page = g_page_count, .at = 100};

			FUZZ_CHECK(g_page_count < MAX_PAGES);
			g_pages[g_page_count++] = address;
			fuzz_seed(&edit, sizeof(edit), NULL, 0);
		}
	}
}

static void
put_crc(uint8_t *out, const void *bytes, size_t len)
{
	uint32_t crc = ~spdk_crc32c_update(bytes, len, ~0U);

	memcpy(out, &crc, sizeof(crc));
}

static void
apply(uint8_t *disk, const struct edit *edit)
{
	uint64_t address = g_pages[edit->page % g_page_count];
	uint64_t bitmaps = g_layout.store_address + PAGE, bitmaps_len = g_layout.md_offset - PAGE;
	/* Pages are mostly zeros, but for their first bytes and their last. */
	size_t at = edit->len & 0x80 ? PAGE - 8 - edit->at % 16 : edit->at % 256;

	memcpy(disk + address + at, edit->bytes, edit->len % sizeof(edit->bytes) + 1);
	if (address - bitmaps < bitmaps_len) {
		address = SEAL_ADDRESS;
		put_crc(disk + address + sizeof(uint64_t), disk + bitmaps, bitmaps_len);
	}
	put_crc(disk + address + PAGE - 4, disk + address, PAGE - 4);
}

/* A file may be unreadable, but none may lie outside the volume's data. */
static int
check_file(const char *name, uint64_t size, void *fs)
{
	struct sode_map_source *source;
	struct sode_extent_map *map;
	struct sode_inode *inode;

	if (sode_fs_open(fs, name, 0, &inode) != 0) {
		return 0;
	}
	source = sode_inode_map_source(inode);
	map = source->snapshot(source);
	FUZZ_CHECK(map->size == size && sode_extent_map_is_valid(map, CAPACITY));
	for (uint32_t i = 0; i < map->count; i++) {
		FUZZ_CHECK(map->extents[i].address > g_pages[g_page_count - 1]);
	}
	sode_extent_map_put(map);
	sode_inode_close(inode);
	return 0;
}

bool
fuzz_one(struct fuzz_input input)
{
	struct edit edit = {};
	struct sode_fs *fs;

	for (size_t i = 0; i < g_page_count; i++) {
		memcpy(g_ram->bytes + g_pages[i], g_image + g_pages[i], PAGE);
	}
	if (g_ram->writes > 0) {
		memcpy(g_ram->bytes, g_image, CAPACITY);
		g_ram->writes = 0;
	}
	for (int i = 0; i < MAX_EDITS && input.left > 0; i++) {
		fuzz_take(&input, &edit, sizeof(edit));
		apply(g_ram->bytes, &edit);
	}
	/* A spare bit of the last edit asks for a writer. */
	if (sode_fs_mount(&g_ram->disk, !(edit.len & 0x40), &fs) != 0) {
		FUZZ_CHECK(g_ram->writes == 0);
		return false;
	}
	FUZZ_CHECK(sode_fs_list(fs, "", check_file, fs) == 0);
	FUZZ_CHECK(sode_fs_unmount(fs) == 0);
	return true;
}
