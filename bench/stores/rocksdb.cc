/* SPDX-License-Identifier: BSD-3-Clause */

/* RocksDB, through the plug-in's public interface. */

#include <rocksdb/cache.h>
#include <rocksdb/convenience.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>
#include <rocksdb/version.h>

#include <cstring>

#include "sode/rocksdb.h"

extern "C" {
#include "bench/stores/store.h"
#include "lib/util/error.h"
}

using rocksdb::Slice;
using rocksdb::Status;

namespace
{

/* Of each hundred records, how many lie in each level or a deeper one: RocksDB's tenfold steps. */
constexpr uint32_t kLevelEnds[] = {90, 99, 100};

struct Store {
	rocksdb::Options options;
	std::unique_ptr<rocksdb::DB> db;
};

/* A store is its own session. */
Store &
StoreOf(void *handle)
{
	return *static_cast<Store *>(handle);
}

int
Check(const Status &status)
{
	return status.ok() ? 0 : sode_fail(-EIO, "RocksDB: %s", status.ToString().c_str());
}

Slice
KeyOf(const bench_record &record)
{
	return {record.key, sizeof(record.key)};
}

Slice
ValueOf(const bench_record &record)
{
	return {record.value, sizeof(record.value)};
}

template <size_t N>
int
Take(const Slice &from, char (&to)[N])
{
	if (from.size() != N) {
		return sode_fail(-EBADMSG, "RocksDB gave %zu bytes for %zu", from.size(), N);
	}
	memcpy(to, from.data(), N);
	return 0;
}

Status
MakeOptions(const bench_layout *layout, rocksdb::Options *options)
{
	std::string text = layout->options;

	if (layout->cache_mib > 0) {
		text += ";block_based_table_factory.block_cache=" +
			std::to_string(layout->cache_mib) + "M";
	}
	return rocksdb::GetOptionsFromString(rocksdb::Options(), text, options);
}

/* Writes files of the usual size. They overlap the last level's, so they land just above it. */
Status
AddLevel(rocksdb::DB *db, const bench_records *records, uint32_t from, uint32_t to)
{
	rocksdb::Options options = db->GetOptions();
	rocksdb::SstFileWriter writer(rocksdb::EnvOptions(), options, nullptr, false);
	rocksdb::IngestExternalFileOptions ingest;
	std::vector<std::string> files;
	bool writing = false;
	bench_record record;
	Status status;

	for (uint32_t place = 0; status.ok() && place < records->capacity; place++) {
		uint32_t number = records->order[place];

		if (number < from || number >= to) {
			continue;
		}
		if (!writing) {
			files.push_back(db->GetName() + "/new" + std::to_string(files.size()));
			status = writer.Open(files.back());
		}
		bench_record_make(number, 0, &record);
		status = status.ok() ? writer.Put(KeyOf(record), ValueOf(record)) : status;
		writing = writer.FileSize() < options.target_file_size_base;
		status = status.ok() && !writing ? writer.Finish() : status;
	}
	status = status.ok() && writing ? writer.Finish() : status;
	ingest.move_files = true;
	return status.ok() ? db->IngestExternalFile(files, ingest) : status;
}

Status
OpenStock(const rocksdb::Options &options, const char *dir, std::unique_ptr<rocksdb::DB> *db)
{
#if ROCKSDB_MAJOR >= 10
	return rocksdb::DB::Open(options, dir, db);
#else
	rocksdb::DB *raw = nullptr;
	Status status = rocksdb::DB::Open(options, dir, &raw);

	db->reset(raw);
	return status;
#endif
}

int
Build(const bench_layout *layout, const bench_records *records, const char *dir)
{
	std::unique_ptr<rocksdb::DB> db;
	rocksdb::Options options;
	Status status = MakeOptions(layout, &options);
	uint32_t from = 0;

	options.create_if_missing = true;
	status = status.ok() ? OpenStock(options, dir, &db) : status;
	for (uint32_t end : kLevelEnds) {
		uint32_t to = uint64_t{records->loaded} * end / 100;

		status = status.ok() ? AddLevel(db.get(), records, from, to) : status;
		from = to;
	}
	return Check(status.ok() ? db->Close() : status);
}

int
Open(const bench_layout *layout, const char *target, bench_store **handle)
{
	auto *store = new Store;
	Status status = MakeOptions(layout, &store->options);

	*handle = reinterpret_cast<bench_store *>(store);
	if (!status.ok() || target == nullptr) {
		return Check(status.ok() ? OpenStock(store->options, layout->name, &store->db)
					 : status);
	}
	std::string uri = std::string("sode://") + target;

	return Check(sode::OpenRocksDB(uri, store->options, layout->name, &store->db));
}

int
Close(bench_store *handle)
{
	std::unique_ptr<Store> store(&StoreOf(handle));

	return store->db != nullptr ? Check(store->db->Close()) : 0;
}

int
SetMode(bench_store *store, const bench_mode *mode)
{
	return Check(StoreOf(store).db->SetDBOptions({{"sode.pushdown", mode->pushdown}}));
}

void
ResizeCache(bench_store *store, uint32_t cache_mib)
{
	StoreOf(store)
		.options.table_factory->GetOptions<rocksdb::BlockBasedTableOptions>()
		->block_cache->SetCapacity(size_t{cache_mib} << 20);
}

int
FillCache(bench_store *handle, uint32_t cache_mib)
{
	Store &store = StoreOf(handle);
	rocksdb::ReadOptions options;

	ResizeCache(handle, cache_mib);
	options.readahead_size = 1 << 20;
	std::unique_ptr<rocksdb::Iterator> iterator(store.db->NewIterator(options));

	for (iterator->SeekToFirst(); iterator->Valid();) {
		iterator->Next();
	}
	return Check(iterator->status());
}

uint64_t
Count(bench_store *store, const char *name)
{
	uint64_t value;

	return StoreOf(store).db->GetIntProperty(std::string("sode.") + name, &value) ? value : 0;
}

uint32_t
Levels(bench_store *store)
{
	rocksdb::ColumnFamilyMetaData family;
	uint32_t count = 0;

	StoreOf(store).db->GetColumnFamilyMetaData(&family);
	for (const rocksdb::LevelMetaData &level : family.levels) {
		count += !level.files.empty();
	}
	return count;
}

int
OpenSession(bench_store *store, bench_session **session)
{
	*session = reinterpret_cast<bench_session *>(store);
	return 0;
}

int
Read(bench_session *session, bench_record *record)
{
	rocksdb::DB &db = *StoreOf(session).db;
	rocksdb::PinnableSlice value;
	int rc = Check(
		db.Get(rocksdb::ReadOptions(), db.DefaultColumnFamily(), KeyOf(*record), &value));

	return rc != 0 ? rc : Take(value, record->value);
}

int
Put(bench_session *session, const bench_record *record)
{
	return Check(StoreOf(session).db->Put(rocksdb::WriteOptions(), KeyOf(*record),
					      ValueOf(*record)));
}

int
Scan(bench_session *session, bench_record *records, uint32_t count)
{
	std::unique_ptr<rocksdb::Iterator> iterator(
		StoreOf(session).db->NewIterator(rocksdb::ReadOptions()));
	uint32_t found = 0;
	int rc;

	for (iterator->Seek(KeyOf(records[0])); iterator->Valid(); iterator->Next()) {
		if ((rc = Take(iterator->key(), records[found].key)) != 0 ||
		    (rc = Take(iterator->value(), records[found].value)) != 0) {
			return rc;
		}
		if (++found == count) {
			break;
		}
	}
	rc = Check(iterator->status());
	return rc != 0 ? rc : static_cast<int>(found);
}

const char *
Version()
{
	static const std::string version = rocksdb::GetRocksVersionAsString();

	return version.c_str();
}

} // namespace

const bench_store_ops bench_rocksdb = {
	.name = "rocksdb",
	.version = Version,
	.build = Build,
	.open = Open,
	.close = Close,
	.set_mode = SetMode,
	.resize_cache = ResizeCache,
	.fill_cache = FillCache,
	.checkpoint = nullptr,
	.count = Count,
	.levels = Levels,
	.open_session = OpenSession,
	.read = Read,
	.update = Put,
	.insert = Put,
	.scan = Scan,
};
