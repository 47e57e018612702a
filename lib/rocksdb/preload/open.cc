/* SPDX-License-Identifier: BSD-3-Clause */

/* Under LD_PRELOAD, this wraps what an unmodified program opens on one of our file systems. */

#include <dlfcn.h>

#include "sode/rocksdb.h"

namespace
{

#if ROCKSDB_MAJOR >= 10
using Out = std::unique_ptr<rocksdb::DB> *;
#else
using Out = rocksdb::DB **;
#endif

rocksdb::Status
Wrap(rocksdb::Status status, Out db)
{
	if (status.ok()) {
#if ROCKSDB_MAJOR >= 10
		*db = sode::WrapRocksDB(std::move(*db));
#else
		*db = sode::WrapRocksDB(std::unique_ptr<rocksdb::DB>(*db)).release();
#endif
	}
	return status;
}

/* RocksDB's own form of the function that this is called from. */
template <typename... Args>
__attribute__((noinline)) auto
Original()
{
	Dl_info caller = {};

	dladdr(__builtin_return_address(0), &caller);
	return reinterpret_cast<rocksdb::Status (*)(Args...)>(dlsym(RTLD_NEXT, caller.dli_sname));
}

} // namespace

namespace rocksdb
{

Status
DB::Open(const Options &options, const std::string &name, Out db)
{
	auto open = Original<decltype(options), decltype(name), Out>();

	return Wrap(open(options, name, db), db);
}

Status
DB::Open(const DBOptions &options, const std::string &name,
	 const std::vector<ColumnFamilyDescriptor> &families,
	 std::vector<ColumnFamilyHandle *> *handles, Out db)
{
	auto open = Original<decltype(options), decltype(name), decltype(families),
			     decltype(handles), Out>();

	return Wrap(open(options, name, families, handles, db), db);
}

Status
DB::OpenForReadOnly(const Options &options, const std::string &name, Out db,
		    bool error_if_wal_file_exists)
{
	auto open = Original<decltype(options), decltype(name), Out, bool>();

	return Wrap(open(options, name, db, error_if_wal_file_exists), db);
}

Status
DB::OpenForReadOnly(const DBOptions &options, const std::string &name,
		    const std::vector<ColumnFamilyDescriptor> &families,
		    std::vector<ColumnFamilyHandle *> *handles, Out db,
		    bool error_if_wal_file_exists)
{
	auto open = Original<decltype(options), decltype(name), decltype(families),
			     decltype(handles), Out, bool>();

	return Wrap(open(options, name, families, handles, db, error_if_wal_file_exists), db);
}

} // namespace rocksdb
