/* SPDX-License-Identifier: BSD-3-Clause */

/* StackableDB leaves these calls out, so through it they would fail, or answer nothing. */

#ifndef SODE_ROCKSDB_FORWARDING_H
#define SODE_ROCKSDB_FORWARDING_H

#include <rocksdb/utilities/stackable_db.h>

namespace sode
{

class ForwardingDB : public rocksdb::StackableDB
{
      public:
	using StackableDB::KeyMayExist;
	using StackableDB::StackableDB;

	rocksdb::Status Resume() override
	{
		return db_->Resume();
	}

	void GetAllColumnFamilyMetaData(std::vector<rocksdb::ColumnFamilyMetaData> *all) override
	{
		db_->GetAllColumnFamilyMetaData(all);
	}

	rocksdb::Status
	GetStatsHistory(uint64_t start, uint64_t end,
			std::unique_ptr<rocksdb::StatsHistoryIterator> *out) override
	{
		return db_->GetStatsHistory(start, end, out);
	}

	bool KeyMayExist(const rocksdb::ReadOptions &options, rocksdb::ColumnFamilyHandle *family,
			 const rocksdb::Slice &key, std::string *value, std::string *timestamp,
			 bool *found) override
	{
		return db_->KeyMayExist(options, family, key, value, timestamp, found);
	}

#if ROCKSDB_MAJOR >= 10
	rocksdb::Status WriteWithCallback(const rocksdb::WriteOptions &options,
					  rocksdb::WriteBatch *batch,
					  rocksdb::UserWriteCallback *callback) override
	{
		return db_->WriteWithCallback(options, batch, callback);
	}
#endif

#if ROCKSDB_MAJOR >= 11
	rocksdb::Status
	IngestWriteBatchWithIndex(const rocksdb::WriteOptions &options,
				  std::shared_ptr<rocksdb::WriteBatchWithIndex> batch) override
	{
		return db_->IngestWriteBatchWithIndex(options, std::move(batch));
	}
#endif
};

} // namespace sode

#endif
