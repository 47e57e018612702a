/* SPDX-License-Identifier: BSD-3-Clause */

/* What pushdown knows of a column family. It may be out of date, which only spoils a guess. */

#ifndef SODE_ROCKSDB_FAMILY_H
#define SODE_ROCKSDB_FAMILY_H

#include <rocksdb/db.h>

#include <mutex>
#include <unordered_map>

#include "lib/store/governor.h"

namespace sode
{

/* The tables, in runs that do not overlap. A lookup tries one table of each run in turn. */
struct Runs {
	struct Span {
		std::string name;
		std::string smallest;
		std::string largest;
	};

	/* The name of the run's table that may have the key, or NULL. */
	const std::string *Find(size_t run, const rocksdb::Slice &key) const;

	uint64_t version = 0;
	std::vector<std::vector<Span>> spans;
	std::unordered_map<std::string, size_t> run_of;
};

class Family
{
      public:
	std::shared_ptr<const Runs> GetRuns();
	/* RocksDB does not allow this from inside a lookup. */
	void Refresh(rocksdb::DB *db, rocksdb::ColumnFamilyHandle *handle);

	/* For one key, and for several. */
	sode_governor governors[2] = {};

      private:
	std::mutex mutex_;
	std::shared_ptr<const Runs> runs_ = std::make_shared<Runs>();
};

} // namespace sode

#endif
