/* SPDX-License-Identifier: BSD-3-Clause */

/* A file of libsode, in RocksDB's terms. */

#ifndef SODE_ROCKSDB_FILE_H
#define SODE_ROCKSDB_FILE_H

#include "lib/rocksdb/mount.h"

namespace sode
{

/* What a libsode call returned, as RocksDB's own file system would put it. */
IOStatus Check(int64_t rc, const std::string &path);

/* The name on the volume. Every path starts at its root, which is "". */
std::string NameOf(const std::string &path);

/* An open file, which keeps its volume mounted. */
class File
{
      public:
	File() = default;
	File(const File &) = delete;
	File &operator=(const File &) = delete;
	~File()
	{
		Close();
	}

	IOStatus Open(const std::shared_ptr<Mount> &owner, const std::string &path, uint32_t flags);
	void Close();
	IOStatus Read(uint64_t offset, size_t len, rocksdb::Slice *result, char *scratch) const;
	IOStatus Write(uint64_t offset, const rocksdb::Slice &data) const;
	IOStatus Sync() const
	{
		return Check(sode_sync(handle), name);
	}

	std::shared_ptr<Mount> mount;
	std::string name;
	sode_file *handle = nullptr;
	/* Set before its blocks may change unseen. What a chain then brings back is worthless. */
	std::atomic<bool> recalled = false;
};

} // namespace sode

#endif
