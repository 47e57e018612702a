/* SPDX-License-Identifier: BSD-3-Clause */

/* A target or its volume, and what all its users in the process share. Any thread may use it. */

#ifndef SODE_ROCKSDB_MOUNT_H
#define SODE_ROCKSDB_MOUNT_H

#include <rocksdb/io_status.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "lib/store/governor.h"
#include "lib/store/mount.h"

namespace sode
{

using rocksdb::IOStatus;

class Table;

/* What a URI says. */
struct Settings {
	std::string target;
	/* The databases are in ordinary directories, and no volume is mounted. */
	bool files = false;
	bool read_only = false;
	sode_pushdown mode = SODE_PUSHDOWN_AUTO;
	/* It came from a stock tool, whose user looks at standard error and not at a LOG. */
	bool from_registry = false;
};

class Mount
{
      public:
	static IOStatus Get(const Settings &settings, std::shared_ptr<Mount> *mount);
	~Mount();

	sode_store *store = nullptr;
	/* Of rocksdb_get.o. */
	sode_loader *loader = nullptr;

	/* For ordinary files, which can do without a target that is absent or has hung. */
	bool HasNoDevice();
	void ShunDevice();

	/* Held from opening a table to sharing it, and from forgetting a name to changing it. */
	std::mutex naming;

	/* The table of that name, if RocksDB has it open. */
	std::shared_ptr<Table> FindTable(const std::string &name);
	/* Returns the table that has this file open under its name already, or else `table`. */
	std::shared_ptr<Table> ShareTable(const std::shared_ptr<Table> &table);
	/* The name is about to mean another file, or none. */
	void Forget(const std::string &name);
	/* A table of that name has ended. */
	void ForgetClosed(const std::string &name);

	/* A volume keeps no times, so a file is as old as the first question about it. */
	uint64_t TimeOf(const std::string &name);

      private:
	std::atomic<uint64_t> shunned_until_ns_ = 0;
	std::mutex mutex_;
	std::unordered_map<std::string, std::weak_ptr<Table>> tables_;
	std::unordered_map<std::string, uint64_t> times_;
};

/* What each of our file systems has for the databases that are opened on it. */
struct Binding {
	Settings settings;
	std::shared_ptr<Mount> mount;
};

} // namespace sode

#endif
