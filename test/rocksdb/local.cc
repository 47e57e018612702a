/* SPDX-License-Identifier: BSD-3-Clause */

/* What only a database in an ordinary directory can meet. */

#include <fcntl.h>
#include <rocksdb/sst_file_manager.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/utilities/checkpoint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <random>
#include <thread>

#include "test/rocksdb/driver.h"

namespace
{

const char *const kStill = "disable_auto_compactions=true;write_buffer_size=4M;";

void
ReadAll(rocksdb::DB *db, uint64_t stride = 7)
{
	for (uint64_t i = 0; i < 1000; i += stride) {
		CHECK(Fetch(db, Key(i)) == Value(i));
	}
}

std::string
OnlyTable(rocksdb::DB *db)
{
	std::vector<rocksdb::LiveFileMetaData> tables;

	db->GetLiveFilesMetaData(&tables);
	CHECK(tables.size() == 1);
	return tables[0].relative_filename;
}

void
Ingest(rocksdb::DB *db, const std::string &path)
{
	rocksdb::SstFileWriter writer({}, SmallOptions());
	rocksdb::IngestExternalFileOptions move;

	move.move_files = true;
	CHECK(writer.Open("new.sst"));
	for (uint64_t i = 0; i < 1000; i++) {
		CHECK(writer.Put(Key(i), Value(i)));
	}
	CHECK(writer.Finish());
	std::filesystem::create_hard_link("new.sst", path);
	CHECK(db->IngestExternalFile({"new.sst"}, move));
}

size_t
OpenDeletedTables()
{
	size_t count = 0;

	for (const auto &entry : std::filesystem::directory_iterator("/proc/self/fd")) {
		std::error_code closed;
		std::string path = std::filesystem::read_symlink(entry, closed);

		count += path.find(".sst") != std::string::npos && path.ends_with("(deleted)");
	}
	return count;
}

size_t
CachedPages(int fd)
{
	size_t size = lseek(fd, 0, SEEK_END), page = getpagesize();
	std::vector<unsigned char> pages((size + page - 1) / page);
	void *map = mmap(nullptr, size, PROT_READ, MAP_SHARED, fd, 0);

	CHECK(mincore(map, size, pages.data()) == 0 && munmap(map, size) == 0);
	return std::count(pages.begin(), pages.end(), 1);
}

template <typename Condition>
void
Eventually(Condition holds)
{
	for (int tries = 0; !holds(); tries++) {
		CHECK(tries < 3000);
		std::this_thread::sleep_for(std::chrono::milliseconds(10));
	}
}

} // namespace

/*
 * A table that chains have read is cut short, in the way that the argument names. Its old blocks
 * are still on the disk, so a chain that went there would answer, where RocksDB must fail.
 */
void
Truncated(const std::string &uri, const Args &args)
{
	const std::string &how = args.at(0),
			  options = kStill + std::string("use_direct_reads=true");
	Db db = Open(uri, "db", options);
	bool vouched = how == "env" || how == "checkpoint";

	how == "ingested" ? Ingest(db.get(), "kept.sst") : AddTable(db.get(), 1);
	std::string name = OnlyTable(db.get()),
		    path = how == "ingested" ? "kept.sst" : "db/" + name;
	Db owner = how == "reader" ? std::exchange(db, Open(uri + "&read_only", "db", options))
				   : nullptr;

	if (how == "unlocked") {
		db.reset();
		db = Open(uri + "&read_only", "db", options);
	}
	ReadAll(db.get());
	CHECK(Count(db.get(), "device-hops") > 100);
	CHECK(Count(db.get(), "opens.vouched") == vouched);
	CHECK(Count(db.get(), "opens.guarded") == !vouched);
	if (how == "checkpoint") {
		rocksdb::Checkpoint *checkpoint;
		uint64_t hops = Count(db.get(), "device-hops");

		CHECK(rocksdb::Checkpoint::Create(db.get(), &checkpoint));
		CHECK(std::unique_ptr<rocksdb::Checkpoint>(checkpoint)->CreateCheckpoint("copy"));
		ReadAll(db.get());
		CHECK(Count(db.get(), "device-hops") > hops + 100);
		CHECK(Count(db.get(), "opens.guarded") == 1);
		path = "copy/" + name;
	}
	if (how == "env") {
		CHECK(rocksdb::WriteStringToFile(EnvOf(uri).get(), "", path));
	} else {
		CHECK(truncate(path.c_str(), 0) == 0);
	}
	for (uint64_t i = 3; i < 900; i += 50) {
		CHECK(Fetch(db.get(), Key(i)).starts_with("[Corruption"));
	}
}

/* Tables are deleted by slow truncation under readers, and their blocks go to newer ones. */
void
Churn(const std::string &uri, const Args &)
{
	constexpr uint64_t kRounds = 12;
	rocksdb::Options options = SmallOptions("use_direct_reads=true;write_buffer_size=64K");
	std::atomic<uint64_t> finished = 0;
	std::vector<std::thread> readers(2);
	Db db;

	options.sst_file_manager.reset(rocksdb::NewSstFileManager(
		rocksdb::Env::Default(), nullptr, "", 1 << 30, true, nullptr, 100, 16 << 10));
	CHECK(sode::OpenRocksDB(uri, options, "db", &db));
	auto write = [&](uint64_t round) {
		for (uint64_t i = 0; i < 1000; i++) {
			CHECK(db->Put({}, Key(i), Key(round) + Value(i)));
		}
		CHECK(db->CompactRange({}, nullptr, nullptr));
		finished = round;
	};
	auto read = [&](uint64_t i) {
		std::string oldest = Key(finished), value = Fetch(db.get(), Key(i));

		CHECK(value.ends_with(Value(i)) && value >= oldest);
	};

	write(0);
	read(0);
	for (std::thread &reader : readers) {
		reader = std::thread([&] {
			for (std::mt19937 random(gettid()); finished < kRounds;) {
				read(random() % 1000);
			}
		});
	}
	for (uint64_t round = 1; round <= kRounds; round++) {
		uint64_t hops = Count(db.get(), "device-hops");

		Eventually([&] { return Count(db.get(), "device-hops") > hops + 20; });
		write(round);
	}
	for (std::thread &reader : readers) {
		reader.join();
	}
	CHECK(Count(db.get(), "opens.vouched") >= kRounds && Count(db.get(), "opens.guarded") == 0);
	CHECK(Count(db.get(), "fallback.chain-failed") == 0);
	Eventually([] { return OpenDeletedTables() == 0; });
}

/* With two descriptors for each of these tables, RocksDB would run out. */
void
Descriptors(const std::string &uri, const Args &)
{
	constexpr rlimit kLimit = {160, 160};
	constexpr uint64_t kTables = 100;
	Db db = Open(uri, "db",
		     kStill +
			     std::string("use_direct_reads=true;level0_slowdown_writes_trigger=999;"
					 "level0_stop_writes_trigger=999"));
	std::string reason;

	CHECK(setrlimit(RLIMIT_NOFILE, &kLimit) == 0);
	for (uint64_t table = 0; table < kTables; table++) {
		for (uint64_t i = 0; i < 20; i++) {
			CHECK(db->Put({}, Key(table * 20 + i), Value(i)));
		}
		CHECK(db->Flush({}));
		for (uint64_t i = 0; i < 20; i += 5) {
			CHECK(Fetch(db.get(), Key(table * 20 + i)) == Value(i));
		}
	}
	CHECK(Count(db.get(), "opens.vouched") > 20 && Count(db.get(), "fallback.descriptors") > 0);
	CHECK(db->GetProperty("sode.reason", &reason) && reason.find("ulimit -n") != reason.npos);

	/* With fewer tables, chains return. */
	uint64_t chains = Count(db.get(), "chains");

	AddTable(db.get(), 1);
	CHECK(db->CompactRange({}, nullptr, nullptr));
	ReadAll(db.get());
	CHECK(Count(db.get(), "chains") > chains + 50);
}

/* For each line of input, checks some lookups, and prints the statistics and an empty line. */
void
Passes(const std::string &uri, const Args &args)
{
	Db db = Open(uri, "db", kStill + args.at(0));
	std::string line, stats;

	AddTable(db.get(), 1);
	while (std::getline(std::cin, line)) {
		ReadAll(db.get());
		CHECK(db->GetProperty("sode.stats", &stats));
		std::cout << stats << '\n' << std::flush;
	}
}

/* Under `auto` the page cache ends up with all that plain reads would have put there. */
void
Warming(const std::string &uri, const Args &)
{
	Db db = Open(uri, "db", kStill);

	AddTable(db.get(), 1);
	ReadAll(db.get());
	int fd = open(("db/" + OnlyTable(db.get())).c_str(), O_RDONLY);
	auto from_cold = [&](const char *mode) {
		uint64_t hops = Count(db.get(), "device-hops");

		CHECK(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0);
		CHECK(db->SetDBOptions({{"sode.pushdown", mode}}));
		ReadAll(db.get(), 50);
		return Count(db.get(), "device-hops") - hops;
	};

	CHECK(from_cold("off") == 0);
	size_t plain = CachedPages(fd);

	CHECK(from_cold("on") >= 20 && CachedPages(fd) < plain / 2);
	CHECK(from_cold("auto") >= 10);
	Eventually([&] { return CachedPages(fd) >= plain; });
	close(fd);
}

void
Refusals(const std::string &uri, const Args &)
{
	std::unique_ptr<rocksdb::Env> memory(rocksdb::NewMemEnv(rocksdb::Env::Default()));
	rocksdb::Options options = SmallOptions();
	Db db = Open(uri, "db"), second;

	CHECK(sode::OpenRocksDB(uri, options, "db", &second).IsIOError());
	options.env = memory.get();
	CHECK(sode::OpenRocksDB(uri, options, "other", &second).IsInvalidArgument());
	CHECK(!std::filesystem::exists("other"));
}
