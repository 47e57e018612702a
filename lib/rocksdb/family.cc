/* SPDX-License-Identifier: BSD-3-Clause */

#include "lib/rocksdb/family.h"

#include "lib/rocksdb/file.h"

namespace sode
{

const std::string *
Runs::Find(size_t run, const rocksdb::Slice &key) const
{
	auto span = std::partition_point(spans[run].begin(), spans[run].end(),
					 [&](const Span &s) { return key.compare(s.largest) > 0; });

	return span != spans[run].end() && key.compare(span->smallest) >= 0 ? &span->name : nullptr;
}

std::shared_ptr<const Runs>
Family::GetRuns()
{
	std::lock_guard guard(mutex_);

	return runs_;
}

/* The metadata takes tens of microseconds to get, and the version a fraction of one. */
void
Family::Refresh(rocksdb::DB *db, rocksdb::ColumnFamilyHandle *handle)
{
	rocksdb::ColumnFamilyMetaData metadata;
	uint64_t version = 0;

	db->GetIntProperty(handle, rocksdb::DB::Properties::kCurrentSuperVersionNumber, &version);
	std::lock_guard guard(mutex_);

	if (runs_->version >= version) {
		return;
	}
	auto runs = std::make_shared<Runs>();

	runs->version = version;
	db->GetColumnFamilyMetaData(handle, &metadata);
	for (const rocksdb::LevelMetaData &level : metadata.levels) {
		for (const rocksdb::SstFileMetaData &file : level.files) {
			std::string name = NameOf(file.directory + "/" + file.relative_filename);

			if (level.level == 0 || &file == &level.files.front()) {
				runs->spans.emplace_back();
			}
			runs->run_of[name] = runs->spans.size() - 1;
			runs->spans.back().push_back({name, file.smallestkey, file.largestkey});
		}
	}
	runs_ = runs;
}

} // namespace sode
