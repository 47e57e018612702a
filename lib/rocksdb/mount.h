/* SPDX-License-Identifier: BSD-3-Clause */

/* A mounted volume, and what all its users in the process share. Any thread may use it. */

#ifndef SODE_ROCKSDB_MOUNT_H
#define SODE_ROCKSDB_MOUNT_H

#include <rocksdb/io_status.h>

#include <memory>
#include <mutex>
#include <unordered_map>

#include "lib/store/loader.h"
#include "lib/store/mount.h"

namespace sode
{

using rocksdb::IOStatus;

class Table;

/* What a libsode call returned, as RocksDB's own file system would put it. */
IOStatus Check(int64_t rc, const std::string &path);

/* The name on the volume. Every path starts at its root, which is "". */
std::string NameOf(const std::string &path);

class Mount
{
      public:
	static IOStatus Get(const std::string &target, bool read_only,
			    std::shared_ptr<Mount> *mount);
	~Mount();

	sode_store *store = nullptr;
	/* Of rocksdb_get.o. */
	sode_loader *loader = nullptr;

	/* Held from opening a table to sharing it, and from forgetting a name to changing it. */
	std::mutex naming;

	/* The table of that name, if RocksDB has it open. */
	std::shared_ptr<Table> FindTable(const std::string &name);
	/* Returns the table that is open under its name already, or else `table`. */
	std::shared_ptr<Table> ShareTable(const std::shared_ptr<Table> &table);
	/* The name is about to mean another file, or none. */
	void Forget(const std::string &name);

	/* A volume keeps no times, so a file is as old as the first question about it. */
	uint64_t TimeOf(const std::string &name);

      private:
	std::mutex mutex_;
	std::unordered_map<std::string, std::weak_ptr<Table>> tables_;
	std::unordered_map<std::string, uint64_t> times_;
};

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
};

} // namespace sode

#endif
