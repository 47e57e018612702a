/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A Get or MultiGet in progress on this thread. Its first read that misses RocksDB's cache starts a
 * chain, whose blocks then serve its later reads. Tables never change, so those bytes are right.
 */

#ifndef SODE_ROCKSDB_LOOKUP_H
#define SODE_ROCKSDB_LOOKUP_H

#include <map>

#include "lib/rocksdb/plan.h"

namespace sode
{

/* A database's, shared by its threads. */
struct Pushdown {
	Family &GetFamily(rocksdb::ColumnFamilyHandle *handle);

	rocksdb::DB *db = nullptr;
	std::shared_ptr<Mount> mount;
	std::atomic<sode_pushdown> mode = SODE_PUSHDOWN_AUTO;
	Stats stats;

	std::mutex mutex;
	std::map<uint32_t, Family> families;
};

class Lookup
{
      public:
	/* There is a family for each key, or with `one_family` for all. The arrays must outlive it.
	 */
	Lookup(Pushdown *pushdown, rocksdb::ColumnFamilyHandle *const *families, bool one_family,
	       const rocksdb::Slice *keys, size_t count);
	~Lookup();
	Lookup(const Lookup &) = delete;
	Lookup &operator=(const Lookup &) = delete;

	/* Returns whether this thread's lookup, if there is one, has filled `scratch`. */
	static bool Serve(Table &table, Block block, char *scratch);
	/* The reads that Serve() has just declined are done. Only a buffered table need say so. */
	static void EndReads();
	/* The mode of this thread's lookup. With none, it is off. */
	static sode_pushdown Mode();

      private:
	struct Prefetched {
		const Table *table;
		const sode_trail_entry *entry;
	};

	rocksdb::ColumnFamilyHandle *FamilyOf(size_t key) const;
	void Begin();
	void Weigh(Table &table);
	bool Copy(const Table &table, Block block, char *scratch) const;
	void PrefetchOne(const Table &table, Block block);
	void PrefetchMany(const Table &table);
	size_t Run(Plan *plan);

	Pushdown *pushdown_;
	rocksdb::ColumnFamilyHandle *const *families_;
	bool one_family_;
	const rocksdb::Slice *keys_;
	size_t count_;
	const sode_pushdown mode_;

	/* From the first read on. */
	size_t reads_ = 0;
	sode_governor *governor_ = nullptr;
	sode_choice choice_ = {};
	bool chain_ = false;
	/* With no program yet: when the last read began, and whether a chain could have helped. */
	uint64_t read_ns_ = 0;
	bool wants_program_ = false;
	/* A family's tables may have changed. */
	bool outdated_ = false;
	/* With one key: the first run that no chain has started at. */
	size_t next_run_ = 0;
	/* With several: those that no chain has reached, in RocksDB's order. */
	std::vector<size_t> waiting_;
	size_t trail_used_ = 0;
	std::vector<Prefetched> blocks_;
	std::vector<std::shared_ptr<Table>> tables_;
};

} // namespace sode

#endif
