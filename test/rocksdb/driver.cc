/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/rocksdb/driver.h"

#include <rocksdb/convenience.h>
#include <rocksdb/sst_file_manager.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/stats_history.h>
#include <rocksdb/utilities/backup_engine.h>
#include <rocksdb/utilities/checkpoint.h>
#include <rocksdb/utilities/db_ttl.h>

#include <chrono>
#include <thread>

using rocksdb::Status;

rocksdb::Options
SmallOptions(const std::string &changes)
{
	rocksdb::Options options;

	for (const std::string &text :
	     {std::string(
		      "create_if_missing=true;compression=kNoCompression;write_buffer_size=256K;"
		      "target_file_size_base=128K;max_bytes_for_level_base=256K;"
		      "level_compaction_dynamic_level_bytes=false;"
		      "block_based_table_factory={index_type=kTwoLevelIndexSearch;block_size=1K;"
		      "metadata_block_size=256;block_cache=1K}"),
	      changes}) {
		CHECK(rocksdb::GetOptionsFromString(rocksdb::ConfigOptions(), options, text,
						    &options));
	}
	return options;
}

Db
OpenLocal(const rocksdb::Options &options, const std::string &path, bool read_only)
{
#if ROCKSDB_MAJOR >= 10
	Db db;
#else
	rocksdb::DB *db = nullptr;
#endif

	CHECK(read_only ? rocksdb::DB::OpenForReadOnly(options, path, &db)
			: rocksdb::DB::Open(options, path, &db));
	return Db(std::move(db)); /* NOLINT(performance-move-const-arg) */
}

Db
Open(const std::string &uri, const std::string &name, const std::string &changes)
{
	Db db;

	CHECK(sode::OpenRocksDB(uri, SmallOptions(changes), name, &db));
	return db;
}

std::string
Key(uint64_t number)
{
	char key[32];

	snprintf(key, sizeof(key), "key%09lu", number);
	return key;
}

std::string
Fetch(rocksdb::DB *db, const std::string &key, const rocksdb::ReadOptions &options,
      rocksdb::ColumnFamilyHandle *family)
{
	std::string value;
	Status status = db->Get(options, family ?: db->DefaultColumnFamily(), key, &value);

	return status.ok() ? value : "[" + status.ToString() + "]";
}

uint64_t
Count(rocksdb::DB *db, const std::string &counter)
{
	uint64_t count = 0;

	CHECK(db->GetIntProperty("sode." + counter, &count));
	return count;
}

std::string
Value(uint64_t number)
{
	return Key(number) + std::string(200, 'v');
}

std::unique_ptr<rocksdb::Env>
EnvOf(const std::string &uri)
{
	std::shared_ptr<rocksdb::FileSystem> fs;

	CHECK(sode::NewRocksDBFileSystem(uri, &fs));
	return rocksdb::NewCompositeEnv(fs);
}

void
AddTable(rocksdb::DB *db, uint64_t stride)
{
	for (uint64_t i = 0; i < 1000; i += stride) {
		CHECK(db->Put({}, Key(i), Value(i)));
	}
	CHECK(db->Flush({}));
}

namespace
{

void
Trips(const std::string &uri, const Args &args)
{
	Db db = Open(uri, "db", "disable_auto_compactions=true;write_buffer_size=4M;" + args.at(0));
	std::vector<std::string> keys, values;

	for (uint64_t stride : {1, 9, 27}) {
		AddTable(db.get(), stride);
	}
	/* The first lookup after a change learns of the new tables. */
	CHECK(Fetch(db.get(), Key(998)) == Value(998));
	uint64_t plain = Count(db.get(), "plain-reads");

	for (uint64_t i = 1; i < 900; i += 9) {
		CHECK(Fetch(db.get(), Key(i)) == Value(i));
		keys.push_back(Key(i + 1));
	}
	/* A key between two index partitions needs the second, which no chain fetches. */
	uint64_t chains = Count(db.get(), "chains");

	CHECK(chains >= 100 && chains <= 110 && Count(db.get(), "plain-reads") <= plain + 10);
	CHECK(Count(db.get(), "served-reads") + 20 >= Count(db.get(), "prefetched-blocks"));
	CHECK(Count(db.get(), "served-reads") >= 300);

	/* The chain stops at the table that has the key. */
	uint64_t blocks = Count(db.get(), "prefetched-blocks");

	CHECK(Fetch(db.get(), Key(540)) == Value(540));
	CHECK(Count(db.get(), "prefetched-blocks") <= blocks + 2);

	keys.resize(20);
	for (const Status &status : db->MultiGet({}, {keys.begin(), keys.end()}, &values)) {
		CHECK(status);
	}
	CHECK(Count(db.get(), "chains") == chains + 2 && values.at(19) == Value(173));

	CHECK(db->SetDBOptions({{"sode.pushdown", "off"}}));
	CHECK(db->SetDBOptions({{"sode.pushdown", "maybe"}}).IsInvalidArgument());
	CHECK(Fetch(db.get(), Key(700)) == Value(700) && Count(db.get(), "chains") == chains + 2);
}

void
Preloaded(const std::string &uri, const Args &)
{
	rocksdb::Options options = SmallOptions();
	std::shared_ptr<rocksdb::Env> env;

	CHECK(rocksdb::Env::CreateFromUri({}, "", uri, &options.env, &env));
	Db db = OpenLocal(options, "/db");

	AddTable(db.get(), 1);
	for (uint64_t i = 0; i < 1000; i += 50) {
		CHECK(Fetch(db.get(), Key(i)) == Value(i));
	}
	CHECK(Count(db.get(), "chains") >= 10);

	db.reset();
	db = OpenLocal(options, "/db", true);
	for (uint64_t i = 0; i < 1000; i += 50) {
		CHECK(Fetch(db.get(), Key(i)) == Value(i));
	}
	CHECK(Count(db.get(), "chains") >= 10);
}

/* The wrapper takes nothing away, from a database or from another wrapper. */
void
Wrapper(const std::string &uri, const Args &)
{
	std::unique_ptr<rocksdb::StatsHistoryIterator> history;
	std::vector<rocksdb::ColumnFamilyMetaData> families;
	std::vector<std::string> values;
	rocksdb::Options options = SmallOptions();
	Db db = Open(uri, "/db");

	CHECK(db->Put({}, "key", "value"));
	db->GetAllColumnFamilyMetaData(&families);
	CHECK(families.size() == 1);
	CHECK(db->GetStatsHistory(0, UINT64_MAX, &history));
	history.reset();
	db.reset();

	db = Open(uri + "?read_only", "/db");
	CHECK(Fetch(db.get(), "key") == "value" && db->Put({}, "key", "").IsNotSupported());
	db.reset();

	/* This one would delete local files. */
	options.sst_file_manager.reset(rocksdb::NewSstFileManager(rocksdb::Env::Default()));
	CHECK(sode::OpenRocksDB(uri, options, "/db", &db).IsInvalidArgument());

	std::unique_ptr<rocksdb::Env> env = EnvOf(uri);
	rocksdb::DBWithTTL *expiring;

	options.env = env.get();
	options.sst_file_manager.reset(rocksdb::NewSstFileManager(env.get()));
	CHECK(rocksdb::DBWithTTL::Open(options, "/ttl", &expiring));
	db = sode::WrapRocksDB(Db(expiring));
	CHECK(db->Put({}, "key", "value"));
	CHECK(Fetch(db.get(), "key") == "value");
	CHECK(db->MultiGet({}, {"key"}, &values).at(0).ok() && values.at(0) == "value");
	db.reset();
	options.sst_file_manager.reset();
}

/* Readers share an open file by its name, which another thread gives to one file after another. */
void
Replace(const std::string &uri, const Args &)
{
	std::unique_ptr<rocksdb::Env> env = EnvOf(uri);
	std::atomic<bool> done = false;
	std::thread reader([&] {
		std::vector<std::unique_ptr<rocksdb::RandomAccessFile>> held(64);

		for (size_t i = 0; !done; i++) {
			env->NewRandomAccessFile("/file", &held[i % held.size()], {})
				.PermitUncheckedError();
		}
	});

	for (uint64_t i = 0; i < 300; i++) {
		std::unique_ptr<rocksdb::RandomAccessFile> file;
		rocksdb::Slice text;
		char scratch[32];

		CHECK(rocksdb::WriteStringToFile(env.get(), Key(i), "/new"));
		CHECK(env->RenameFile("/new", "/file"));
		CHECK(env->NewRandomAccessFile("/file", &file, {}));
		CHECK(file->Read(0, sizeof(scratch), &text, scratch).ok() && text == Key(i));
	}
	done = true;
	reader.join();
}

void
Learn(const std::string &uri, const Args &)
{
	/* One table. Of two or three in level 0, RocksDB reads each whatever its range of keys. */
	Db one_read =
		Open(uri, "/one",
		     "write_buffer_size=4M;block_based_table_factory={index_type=kBinarySearch}");
	Db two_reads = Open(uri, "/two");

	AddTable(one_read.get(), 1);
	AddTable(two_reads.get(), 1);
	for (uint64_t i = 0; i < 1000; i++) {
		CHECK(Fetch(one_read.get(), Key(i)) == Value(i));
	}
	CHECK(Count(one_read.get(), "plain.no-program") == Count(one_read.get(), "lookups"));
	for (uint64_t i = 0; Count(two_reads.get(), "served-reads") < 100; i = (i + 37) % 1000) {
		CHECK(Fetch(two_reads.get(), Key(i)) == Value(i));
		CHECK(Fetch(one_read.get(), Key(i)) == Value(i));
		std::this_thread::sleep_for(std::chrono::milliseconds(1));
	}
	CHECK(Count(two_reads.get(), "plain.no-program") >= 64);
	CHECK(Count(one_read.get(), "chains") == 0 && Count(one_read.get(), "plain.one-read") > 0);
}

void
Utilities(const std::string &uri, const Args &)
{
	std::unique_ptr<rocksdb::Env> env = EnvOf(uri);
	rocksdb::Options options = SmallOptions();
	rocksdb::IngestExternalFileOptions move;
	rocksdb::BackupEngine *backups;
	rocksdb::Checkpoint *checkpoint;
	std::vector<std::string> children;
	Db db = Open(uri, "/a/b/db"), second;

	CHECK(sode::OpenRocksDB(uri, options, "a/b/../b/db/", &second).IsIOError());
	options.env = env.get();
	AddTable(db.get(), 1);
	rocksdb::SstFileWriter writer({}, options);

	move.move_files = true;
	CHECK(writer.Open("/new.sst"));
	CHECK(writer.Put(Key(5000), "ingested"));
	CHECK(writer.Finish());
	CHECK(db->IngestExternalFile({"/new.sst"}, move));

	CHECK(rocksdb::Checkpoint::Create(db.get(), &checkpoint));
	CHECK(std::unique_ptr<rocksdb::Checkpoint>(checkpoint)->CreateCheckpoint("/a/checkpoint"));
	CHECK(rocksdb::BackupEngine::Open(rocksdb::BackupEngineOptions("/backups"), env.get(),
					  &backups));
	std::unique_ptr<rocksdb::BackupEngine> engine(backups);

	CHECK(engine->CreateNewBackup(db.get()));
	CHECK(engine->VerifyBackup(1, true));
	db.reset();
	CHECK(rocksdb::DestroyDB("/a/b/db", options));
	CHECK(engine->RestoreDBFromLatestBackup("/restored", "/restored"));
	for (const char *name : {"/a/checkpoint", "/restored"}) {
		db = Open(uri, name, "create_if_missing=false");
		CHECK(Fetch(db.get(), Key(999)) == Value(999) &&
		      Fetch(db.get(), Key(5000)) == "ingested");
	}
	CHECK(env->GetChildren("/", &children));
	CHECK(children == Args({"a", "backups", "restored"}));
	CHECK(env->FileExists("/a/b/db").IsNotFound() && !env->DeleteDir("/a").ok());
}

/* Prints the number of each write once it is synced, until one fails. */
void
WriteSynced(const std::string &uri, const Args &)
{
	Db db = Open(uri, "/db", "write_buffer_size=64K");
	rocksdb::WriteOptions synced;

	synced.sync = true;
	for (uint64_t i = 0; db->Put(synced, Key(i), Value(i)).ok(); i++) {
		printf("%lu\n", i);
		fflush(stdout);
	}
}

void
Verify(const std::string &uri, const Args &args)
{
	Db db = Open(uri, "/db", "create_if_missing=false");

	for (uint64_t i = 0; i <= std::stoul(args.at(0)); i++) {
		CHECK(Fetch(db.get(), Key(i)) == Value(i));
	}
}

/* Wherever a table is damaged, pushdown changes no key's outcome. */
void
Damage(const std::string &uri, const Args &)
{
	std::unique_ptr<rocksdb::Env> env = EnvOf(uri);
	Db db = Open(uri, "db", "disable_auto_compactions=true;write_buffer_size=4M");
	std::vector<rocksdb::LiveFileMetaData> tables;
	std::unique_ptr<rocksdb::RandomRWFile> file;
	uint64_t corrupt = 0;

	AddTable(db.get(), 1);
	AddTable(db.get(), 9);
	db->GetLiveFilesMetaData(&tables);
	for (const rocksdb::LiveFileMetaData &table : tables) {
		CHECK(env->NewRandomRWFile("db/" + table.relative_filename, &file, {}));
		for (uint64_t at = 3; at < table.size - 1500;
		     at += at < table.size * 0.97 ? 9001 : 331) {
			CHECK(file->Write(at, "\xff\xff\x7f\x80"));
		}
	}
	file.reset();
	for (uint64_t i = 0; i < 1000; i++) {
		CHECK(db->SetDBOptions({{"sode.pushdown", "on"}}));
		std::string value = Fetch(db.get(), Key(i));

		CHECK(db->SetDBOptions({{"sode.pushdown", "off"}}));
		CHECK(value == Fetch(db.get(), Key(i)));
		CHECK(value == Value(i) || value.starts_with("[Corruption"));
		corrupt += value != Value(i);
	}
	CHECK(corrupt > 0 && corrupt < 1000 && Count(db.get(), "served-reads") > 0);
}

/*
 * It fills during a write to the "log", or during a "flush". The large buffer keeps the two apart:
 * Debian's RocksDB fails an assertion of its own if it changes logs just after one has failed.
 */
void
Full(const std::string &uri, const Args &args)
{
	std::unique_ptr<rocksdb::Env> env = EnvOf(uri);
	Db db = Open(uri, "/db", "disable_auto_compactions=true;write_buffer_size=64M");
	rocksdb::WriteOptions options;
	uint64_t available = 0, written = 0;
	Status status;

	options.disableWAL = args.at(0) == "flush";
	CHECK(env->GetFreeSpace("/", &available));
	CHECK(rocksdb::WriteStringToFile(env.get(), std::string(available - (1 << 20), 'b'),
					 "/ballast"));
	while (written < 10000 && (status = db->Put(options, Key(written), Value(written))).ok()) {
		written++;
	}
	CHECK((options.disableWAL ? db->Flush({}) : status).IsNoSpace());
	CHECK(env->DeleteFile("/ballast"));
	/* RocksDB's own recovery may be under way. */
	for (int tries = 0; !(status = db->Resume()).ok(); tries++) {
		CHECK(tries < 600 ? Status() : status);
		std::this_thread::sleep_for(std::chrono::milliseconds(50));
	}
	CHECK(db->Put({}, Key(written), Value(written)));
	db.reset();
	Verify(uri, {std::to_string(written)});
}

} // namespace

int
main(int argc, char **argv)
{
	const std::map<std::string, void (*)(const std::string &, const Args &)> scenarios = {
		{"agree", Agree},
		{"trips", Trips},
		{"utilities", Utilities},
		{"write", WriteSynced},
		{"verify", Verify},
		{"damage", Damage},
		{"full", Full},
		{"learn", Learn},
		{"preloaded", Preloaded},
		{"wrapper", Wrapper},
		{"replace", Replace},
		{"truncated", Truncated},
		{"churn", Churn},
		{"descriptors", Descriptors},
		{"passes", Passes},
		{"warming", Warming},
		{"refusals", Refusals},
		{"power-write", PowerWrite},
		{"power-check", PowerCheck},
	};

	CHECK(argc >= 3);
	scenarios.at(argv[1])(argv[2], Args(argv + 3, argv + argc));
	return 0;
}
