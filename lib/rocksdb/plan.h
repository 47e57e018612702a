/* SPDX-License-Identifier: BSD-3-Clause */

/* The steps of one chain: the blocks that the host can name for some keys, in RocksDB's order. */

#ifndef SODE_ROCKSDB_PLAN_H
#define SODE_ROCKSDB_PLAN_H

#include "lib/rocksdb/family.h"
#include "lib/rocksdb/table.h"

namespace sode
{

class Plan
{
      public:
	Plan(Mount *mount, Stats *stats);

	/*
	 * Adds a key's steps from `first_run` on, or returns false if the plan is full. `asked` is
	 * the block of that run that RocksDB wants now, if it is known to be for this key.
	 */
	bool AddKey(const rocksdb::Slice &key, const Runs &runs, size_t first_run,
		    const Block *asked);

	bool SavesATrip() const;
	size_t StepCount() const
	{
		return steps_.size();
	}

	/* Fills the trail, of SODE_MAX_TRAIL bytes. Returns its length, which is 0 on failure. */
	uint32_t Run(void *trail, size_t *steps_taken);

	/* As the trail numbers them. */
	std::vector<std::shared_ptr<Table>> tables;
	bool met_closed_table = false;

      private:
	struct Source {
		std::shared_ptr<Table> table;
		std::shared_ptr<File> file;
		const Layout *layout;
	};

	bool Borrow(const std::string &name, Source *source);
	bool AddTable(const std::string &name, const rocksdb::Slice &key, bool last,
		      const Block *asked);
	bool AddStep(const Source &source, sode_rocksdb_kind kind, Block block);

	Mount *mount_;
	Stats *stats_;
	/* Those of `tables`. */
	std::shared_ptr<File> files_[SODE_MAX_FILES];
	std::vector<sode_rocksdb_step> steps_;
	std::string keys_;
	uint64_t trail_hint_ = 0;
};

} // namespace sode

#endif
