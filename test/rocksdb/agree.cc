/* SPDX-License-Identifier: BSD-3-Clause */

/* Seeded random operations from several threads, with the plug-in and without. */

#include <rocksdb/utilities/checkpoint.h>

#include <random>
#include <thread>

#include "test/rocksdb/driver.h"

namespace
{

constexpr uint64_t kThreads = 3;
constexpr uint64_t kKeysEach = 1500;
constexpr int kOperations = 1200;
constexpr size_t kBatch = 12;

struct Side {
	Db db;
	std::vector<rocksdb::ColumnFamilyHandle *> families;
};

/* Each thread has keys of its own, so the sides agree whatever the order of the threads. */
class Worker
{
      public:
	Worker(Side *sides, uint64_t number, size_t padding, size_t value_bytes)
	    : sides_(sides), number_(number), padding_(padding), value_bytes_(value_bytes),
	      random_(number)
	{
	}

	void Run()
	{
		for (uint64_t i = 0; i < 2 * kKeysEach; i++) {
			Write(i / kKeysEach, KeyAt(i * 7 % kKeysEach), 0);
		}
		for (int i = 0; i < kOperations; i++) {
			Step();
		}
		for (int side = 0; side < 2; side++) {
			sides_[side].db->ReleaseSnapshot(old_[side].snapshot);
		}
	}

      private:
	std::string KeyAt(uint64_t index) const
	{
		return Key(number_ * 2 * kKeysEach + index) +
		       std::string(padding_ * (index % 3), 'k');
	}

	void Write(size_t family, const std::string &key, uint64_t kind)
	{
		std::string value = std::to_string(random_());

		value.resize(random_() % value_bytes_, static_cast<char>(random_()));
		for (int side = 0; side < 2; side++) {
			rocksdb::DB &db = *sides_[side].db;
			rocksdb::ColumnFamilyHandle *handle = sides_[side].families[family];
			std::string end = key.substr(0, 11) + "z";
			bool reversed = handle->GetComparator()->Compare(key, end) > 0;

			CHECK(kind < 20	  ? db.Put({}, handle, key, value)
			      : kind < 28 ? db.Merge({}, handle, key, value)
			      : kind < 32 ? db.Delete({}, handle, key)
					  : db.DeleteRange({}, handle, key,
							   reversed ? key.substr(0, 11) : end));
		}
	}

	void CompareBatch(bool mixed)
	{
		std::vector<rocksdb::ColumnFamilyHandle *> handles;
		std::vector<std::string> keys, expected;
		rocksdb::PinnableSlice values[kBatch];
		rocksdb::Status statuses[kBatch];

		for (size_t i = 0; i < kBatch; i++) {
			size_t family = mixed ? random_() % 2 : 0;

			keys.push_back(KeyAt(random_() % kKeysEach));
			handles.push_back(sides_[0].families[family]);
			expected.push_back(
				Fetch(sides_[1].db.get(), keys[i], {}, sides_[1].families[family]));
		}
		std::vector<rocksdb::Slice> slices(keys.begin(), keys.end());

		if (mixed) {
			sides_[0].db->MultiGet({}, kBatch, handles.data(), slices.data(), values,
					       statuses);
		} else {
			sides_[0].db->MultiGet({}, handles[0], kBatch, slices.data(), values,
					       statuses);
		}
		for (size_t i = 0; i < kBatch; i++) {
			CHECK((statuses[i].ok()
				       ? values[i].ToString()
				       : "[" + statuses[i].ToString() + "]") == expected[i]);
		}
	}

	void Step()
	{
		std::string key = KeyAt(random_() % (kKeysEach + 10));
		size_t family = random_() % 2;
		uint64_t kind = random_() % 100, rare = random_() % 300;

		if (kind < 33) {
			Write(family, key, kind);
		} else if (kind < 37) {
			CompareBatch(kind % 2 == 0);
		} else {
			std::string values[2];

			for (int side = 0; side < 2; side++) {
				values[side] =
					Fetch(sides_[side].db.get(), key,
					      kind < 50 ? old_[side] : rocksdb::ReadOptions(),
					      sides_[side].families[family]);
			}
			CHECK(values[0] == values[1]);
		}
		for (int side = 0; side < 2 && rare == 0; side++) {
			sides_[side].db->ReleaseSnapshot(old_[side].snapshot);
			old_[side].snapshot = sides_[side].db->GetSnapshot();
		}
		if (rare == 1) {
			CHECK(sides_[0].db->Flush({}, sides_[0].families[family]));
		} else if (rare == 2 && number_ == 0) {
			CHECK(sides_[0].db->CompactRange({}, sides_[0].families[family], nullptr,
							 nullptr));
		} else if (rare == 3) {
			rocksdb::Checkpoint *checkpoint;

			CHECK(rocksdb::Checkpoint::Create(sides_[0].db.get(), &checkpoint));
			CHECK(std::unique_ptr<rocksdb::Checkpoint>(checkpoint)
				      ->CreateCheckpoint("checkpoint" + std::to_string(random_())));
		}
	}

	Side *sides_;
	uint64_t number_;
	size_t padding_;
	size_t value_bytes_;
	std::mt19937_64 random_;
	rocksdb::ReadOptions old_[2];
};

} // namespace

void
Agree(const std::string &uri, const Args &args)
{
	rocksdb::Options options = SmallOptions("merge_operator=stringappend;" + args.at(1));
	std::vector<std::thread> threads;
	std::string stats;
	Side sides[2];

	CHECK(sode::OpenRocksDB(uri, options, "db", &sides[0].db));
	sides[1].db = OpenLocal(options, args.at(0));
	for (Side &side : sides) {
		side.families = {side.db->DefaultColumnFamily(), nullptr};
		CHECK(side.db->CreateColumnFamily(options, "second", &side.families[1]));
	}
	threads.reserve(kThreads);
	for (uint64_t i = 0; i < kThreads; i++) {
		threads.emplace_back([&, i] {
			Worker(sides, i, std::stoul(args.at(2)), std::stoul(args.at(3))).Run();
		});
	}
	for (std::thread &thread : threads) {
		thread.join();
	}
	CHECK(sides[0].db->GetProperty("sode.stats", &stats));
	fputs(stats.c_str(), stdout);
	for (Side &side : sides) {
		CHECK(side.db->DestroyColumnFamilyHandle(side.families[1]));
	}
}
