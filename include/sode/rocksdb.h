/* SPDX-License-Identifier: BSD-3-Clause */

/** \file
 * RocksDB with pushdown, in C++. Link libsode_rocksdb. docs/rocksdb.md has the URI's options and
 * the properties that a wrapped database gains.
 *
 * A URI is `sode://` and a target as sode_connect() takes it, such as `sode:///var/tmp/sode0` or
 * `sode://tcp://127.0.0.1:4420`. RocksDB's own FileSystem::CreateFromString() knows them too. A
 * process mounts each target once, until its last file system, file and database are gone.
 *
 * With `?files` after the target, nothing is mounted: paths are the local ones, and the target
 * serves the disk under them. If it does not, lookups are plain and "sode.reason" says why.
 */

#ifndef SODE_ROCKSDB_H
#define SODE_ROCKSDB_H

#include <rocksdb/db.h>
#include <rocksdb/file_system.h>

namespace sode
{

/**
 * DB::Open() with pushdown, or DB::OpenForReadOnly() if the URI says `read_only`. It does not use
 * `options.env`, and refuses an `sst_file_manager` on a volume, or with `files` a foreign file
 * system.
 */
rocksdb::Status OpenRocksDB(const std::string &uri, const rocksdb::Options &options,
			    const std::string &name, std::unique_ptr<rocksdb::DB> *db);

/** The same with column families. */
rocksdb::Status OpenRocksDB(const std::string &uri, const rocksdb::DBOptions &options,
			    const std::string &name,
			    const std::vector<rocksdb::ColumnFamilyDescriptor> &families,
			    std::vector<rocksdb::ColumnFamilyHandle *> *handles,
			    std::unique_ptr<rocksdb::DB> *db);

/** For an Env of your own, as BackupEngine, SstFileWriter, SstFileManager and DestroyDB() need. */
rocksdb::Status NewRocksDBFileSystem(const std::string &uri,
				     std::shared_ptr<rocksdb::FileSystem> *fs);

/** Adds pushdown to a database on such an Env. Any other database is returned as it is. */
std::unique_ptr<rocksdb::DB> WrapRocksDB(std::unique_ptr<rocksdb::DB> db);

} // namespace sode

#endif
