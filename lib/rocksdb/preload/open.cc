/* SPDX-License-Identifier: BSD-3-Clause */

/* Under LD_PRELOAD, this wraps what an unmodified program opens on a volume. */

#include <dlfcn.h>

#include "sode/rocksdb.h"

namespace
{

#if ROCKSDB_MAJOR >= 10
using Out = std::unique_ptr<rocksdb::DB> *;

void
Wrap(Out db)
{
	*db = sode::WrapRocksDB(std::move(*db));
}
#else
using Out = rocksdb::DB **;

void
Wrap(Out db)
{
	*db = sode::WrapRocksDB(std::unique_ptr<rocksdb::DB>(*db)).release();
}
#endif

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
	Status status = Original<const Options &, const std::string &, Out>()(options, name, db);

	if (status.ok()) {
		Wrap(db);
	}
	return status;
}

Status
DB::Open(const DBOptions &options, const std::string &name,
	 const std::vector<ColumnFamilyDescriptor> &families,
	 std::vector<ColumnFamilyHandle *> *handles, Out db)
{
	Status status = Original<const DBOptions &, const std::string &, decltype(families),
				 decltype(handles), Out>()(options, name, families, handles, db);

	if (status.ok()) {
		Wrap(db);
	}
	return status;
}

} // namespace rocksdb
