/* SPDX-License-Identifier: BSD-3-Clause */

/* The two halves of test/stress/test_power.py. */

#include <iostream>

#include "test/power_workload.h"
#include "test/rocksdb/driver.h"

/* It flushes, compacts and starts a new manifest every few dozen changes. */
#define BUSY "write_buffer_size=64K;max_manifest_file_size=2K;max_file_opening_threads=1"

static void
Apply(rocksdb::DB *db, unsigned int number)
{
	struct power_change change = power_change_of(number);
	rocksdb::WriteOptions options;
	rocksdb::WriteBatch batch;

	options.sync = power_is_synced(number);
	CHECK(change.value[0] != '\0' ? batch.Put(change.key, change.value)
				      : batch.Delete(change.key));
	CHECK(batch.Put(POWER_COUNT_KEY, std::to_string(number)));
	CHECK(db->Write(options, &batch));
}

void
PowerWrite(const std::string &uri, const Args &args)
{
	Db db = Open(uri, "/db", BUSY);

	for (unsigned int number = 1; number <= std::stoul(args.at(0)); number++) {
		Apply(db.get(), number);
		if (power_is_synced(number)) {
			power_acknowledge(number);
		}
	}
}

static unsigned int
CheckContents(rocksdb::DB *db)
{
	std::unique_ptr<rocksdb::Iterator> it(db->NewIterator({}));
	std::map<std::string, std::string> found;
	unsigned int count;

	for (it->SeekToFirst(); it->Valid(); it->Next()) {
		found[it->key().ToString()] = it->value().ToString();
	}
	CHECK(it->status());
	count = found.empty() ? 0 : std::stoul(found.extract(POWER_COUNT_KEY).mapped());
	for (unsigned int number = power_oldest(count); number <= count; number++) {
		struct power_change change = power_change_of(number);

		CHECK(found[change.key] == change.value);
		found.erase(change.key);
	}
	CHECK(found.empty());
	return count;
}

void
PowerCheck(const std::string &uri, const Args &)
{
	for (std::string line; std::getline(std::cin, line);) {
		Db db = Open(uri, "/db", BUSY);
		unsigned int count = CheckContents(db.get());

		Apply(db.get(), count + 1);
		db.reset();
		std::cout << count << '\n' << std::flush;
	}
}
