/* SPDX-License-Identifier: BSD-3-Clause */

/* A file that RocksDB reads at random, and, if it is a block-based table, where its blocks are. */

#ifndef SODE_ROCKSDB_TABLE_H
#define SODE_ROCKSDB_TABLE_H

#include <optional>

#include "bpf/rocksdb_get.h"
#include "lib/rocksdb/file.h"
#include "lib/rocksdb/stats.h"

namespace sode
{

/* With its trailer. */
struct Block {
	uint64_t offset;
	uint64_t length;
};

/* The top level of a table's index and filter, which the host keeps so that no chain reads them. */
struct Layout {
	/* If set, the rest is not. */
	std::optional<Counter> obstacle;
	/* The data blocks come first in the file. */
	uint64_t data_end = 0;
	/* The mean of their lengths. */
	uint64_t data_length = 0;
	/* SODE_ROCKSDB_INTERNAL_KEYS and so on, for all its indexes. */
	unsigned flags = 0;
	/* Whether `index` leads to further index blocks, or else to data. */
	bool partitioned = false;
	std::string index;
	/* The index of a partitioned filter, or empty. */
	std::string filter;

	/* The block that `index` or `filter` has for a key. */
	std::optional<Block> Find(const std::string &top, const rocksdb::Slice &key) const;

	static Layout Read(const File &file);
};

class Table
{
      public:
	Table(std::shared_ptr<Mount> owner, const std::string &path, bool page_cache)
	    : mount(std::move(owner)), name(NameOf(path)), buffered(page_cache)
	{
	}
	virtual ~Table()
	{
		mount->ForgetClosed(name);
	}

	/* The file for a chain to read, or NULL with the cause counted. */
	virtual std::shared_ptr<File> Lend(Stats *stats) = 0;
	/* Asked of a table of the same mount and name. */
	virtual bool IsSameFile(const Table &other) const = 0;

	/* The first call reads it from what Lend() gave. The file must not change any more. */
	const Layout &GetLayout(const File &file);

	const std::shared_ptr<Mount> mount;
	const std::string name;
	/* RocksDB reads it through the page cache. */
	const bool buffered;

      private:
	std::once_flag read_;
	Layout layout_;
};

} // namespace sode

#endif
