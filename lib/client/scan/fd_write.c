/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A write's outputs, through the kernel into a descriptor. What the kernel has written shows at
 * once, so the first byte waits until every chunk has succeeded. The outputs gather in memory
 * meanwhile. If they are too long for that, the scan runs again and stores them as they come.
 */

#include "client/fd/fd.h"
#include "client/scan/scanner.h"
#include "spdk/util.h"

#define MAX_GATHERED (32U << 20)

struct fd_write {
	struct sode_scan *scan;
	struct sode_fd *fd;
	/* The outputs so far, or NULL once they have proved too long. */
	uint8_t *gathered;
	/* It has the file to itself, which had `old_size` bytes then. */
	bool claimed;
	uint64_t old_size;
	bool grows;
};

/*
 * A write past the end can be cut off again, but an overwrite cannot. So that gets its blocks
 * first: for holes, for growth, and in place of those that are shared with another file.
 */
static int
reserve(const struct sode_fd *fd, uint64_t offset, uint64_t len)
{
	static const int modes[] = {FALLOC_FL_KEEP_SIZE | FALLOC_FL_UNSHARE_RANGE,
				    FALLOC_FL_KEEP_SIZE};

	for (size_t i = 0; i < SPDK_COUNTOF(modes); i++) {
		if (TEMP_FAILURE_RETRY(
			    fallocate(fd->number, modes[i], (off_t)offset, (off_t)len)) == 0) {
			break;
		}
		if (errno != EOPNOTSUPP) {
			return sode_fd_fail(fd, -errno, "write");
		}
	}
	return 0;
}

static int
claim(struct fd_write *write, uint64_t len)
{
	struct sode_scan *scan = write->scan;

	sode_fd_begin_sole_write(write->fd);
	write->claimed = true;
	write->old_size = sode_fd_follow_size(write->fd);
	scan->written_at = scan->flags & SODE_SCAN_APPEND ? write->old_size : scan->offset;
	if (scan->written_at > INT64_MAX - len) {
		return sode_fd_fail(write->fd, -EFBIG, "write");
	}
	write->grows = len > 0 && scan->written_at + len > write->old_size;
	return len > 0 && scan->written_at < write->old_size
		       ? reserve(write->fd, scan->written_at, len)
		       : 0;
}

static int
store_all(struct fd_write *write, const uint8_t *output, uint64_t len)
{
	return claim(write, len) ?: sode_fd_store(write->fd, output, len, write->scan->written_at);
}

static int
deliver_only_chunk(struct sode_pass *pass, struct sode_part *part)
{
	return part->shadow ? 0
			    : store_all(pass->deliver_arg, part->output, part->chunk.output_len);
}

static int
deliver_to_memory(struct sode_pass *pass, struct sode_part *part)
{
	struct fd_write *write = pass->deliver_arg;
	uint64_t at = pass->scan.output_len, len = part->chunk.output_len;
	/* This is at least 1, and spares copying what would not fit in the end. */
	double to_come =
		(double)pass->scan.length / (double)(part->range.offset + part->range.length);

	if (part->shadow) {
		return 0;
	}
	if ((double)(at + len) * to_come > MAX_GATHERED) {
		free(write->gathered);
		write->gathered = NULL;
	}
	if (write->gathered != NULL) {
		memcpy(write->gathered + at, part->output, len);
	}
	return 0;
}

static int
deliver_to_file(struct sode_pass *pass, struct sode_part *part)
{
	struct fd_write *write = pass->deliver_arg;

	return part->shadow ? 0
			    : sode_fd_store(write->fd, part->output, part->chunk.output_len,
					    pass->scan.written_at + pass->scan.output_len);
}

static int
write_chunks(struct sode_queue *queue, struct sode_pass *pass, struct fd_write *write)
{
	const struct sode_scan *scan = write->scan;
	uint64_t chunks = spdk_divide_round_up(scan->length, scan->chunk_size);
	uint64_t most = spdk_min(spdk_min(chunks, MAX_GATHERED) * scan->capacity, MAX_GATHERED);
	int rc;

	if (chunks <= 1) {
		return chunks == 0 ? claim(write, 0)
				   : sode_write_pass(queue, pass, deliver_only_chunk, write);
	}
	/* Without the memory, it runs twice. */
	write->gathered = aligned_alloc(SODE_PAGE_SIZE, SPDK_ALIGN_CEIL(most, SODE_PAGE_SIZE));
	if ((rc = sode_write_pass(queue, pass, deliver_to_memory, write)) != 0) {
		return rc;
	}
	if (write->gathered != NULL) {
		return store_all(write, write->gathered, scan->output_len);
	}
	return claim(write, scan->output_len)
		       ?: sode_write_pass(queue, pass, deliver_to_file, write);
}

int
sode_write_to_descriptor(struct sode_queue *queue, struct sode_pass *pass)
{
	struct fd_write write = {.scan = &pass->scan, .fd = pass->scan.file->fd};
	int rc = write_chunks(queue, pass, &write);

	free(write.gathered);
	if (!write.claimed) {
		return rc;
	}
	/* This also frees what was reserved past the end. */
	if (rc != 0 && write.grows && ftruncate(write.fd->number, (off_t)write.old_size) != 0) {
		sode_set_error("%s, and its size could not be restored", sode_last_error());
	}
	sode_fd_end_sole_write(write.fd);
	return rc;
}
