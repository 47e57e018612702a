/* SPDX-License-Identifier: BSD-3-Clause */

/* The wrapper. A file system never sees keys, so this notes them for the reads that follow. */

#include "lib/rocksdb/file_system.h"
#include "lib/rocksdb/forwarding.h"
#include "lib/rocksdb/local_file_system.h"
#include "sode/rocksdb.h"

using rocksdb::ColumnFamilyHandle;
using rocksdb::PinnableSlice;
using rocksdb::ReadOptions;
using rocksdb::Status;

namespace sode
{
namespace
{

/* A base class, since it must outlive the database that StackableDB deletes. */
struct EnvOwner {
	std::unique_ptr<rocksdb::Env> env;
};

class PushdownDB : public EnvOwner, public ForwardingDB
{
      public:
	PushdownDB(std::unique_ptr<rocksdb::DB> db, const Binding &binding)
	    : ForwardingDB(db.release())
	{
		rocksdb::DBOptions options = db_->GetDBOptions();
		Reason &reason = pushdown_.stats.reason;

		pushdown_.db = db_;
		pushdown_.mount = binding.mount;
		pushdown_.mode = binding.settings.mode;
		reason.log = options.info_log;
		reason.to_stderr = binding.settings.from_registry;
		if (binding.mount->store->absent != nullptr) {
			reason.Tell(binding.mount->store->absent);
		} else if (options.allow_mmap_reads) {
			reason.Tell("RocksDB maps its tables: unset allow_mmap_reads");
		}
	}

	using StackableDB::Get;
	using StackableDB::GetIntProperty;
	using StackableDB::GetMapProperty;
	using StackableDB::GetProperty;
	using StackableDB::MultiGet;

	Status Get(const ReadOptions &options, ColumnFamilyHandle *family, const Slice &key,
		   PinnableSlice *value, std::string *timestamp) override
	{
		Lookup lookup(&pushdown_, &family, true, &key, 1);

		return db_->Get(options, family, key, value, timestamp);
	}

	void MultiGet(const ReadOptions &options, size_t count, ColumnFamilyHandle **families,
		      const Slice *keys, PinnableSlice *values, std::string *timestamps,
		      Status *statuses, bool sorted) override
	{
		Lookup lookup(&pushdown_, families, false, keys, count);

		db_->MultiGet(options, count, families, keys, values, timestamps, statuses, sorted);
	}

	/*
	 * In later releases, all other forms lead to those two. Here each leads to its own form,
	 * since a wrapper below, such as DBWithTTL, may have none with timestamps.
	 */
#if ROCKSDB_MAJOR < 9 || (ROCKSDB_MAJOR == 9 && ROCKSDB_MINOR == 0)
	Status Get(const ReadOptions &options, ColumnFamilyHandle *family, const Slice &key,
		   PinnableSlice *value) override
	{
		Lookup lookup(&pushdown_, &family, true, &key, 1);

		return db_->Get(options, family, key, value);
	}

	void MultiGet(const ReadOptions &options, size_t count, ColumnFamilyHandle **families,
		      const Slice *keys, PinnableSlice *values, Status *statuses,
		      bool sorted) override
	{
		Lookup lookup(&pushdown_, families, false, keys, count);

		db_->MultiGet(options, count, families, keys, values, statuses, sorted);
	}

	void MultiGet(const ReadOptions &options, ColumnFamilyHandle *family, size_t count,
		      const Slice *keys, PinnableSlice *values, std::string *timestamps,
		      Status *statuses, bool sorted) override
	{
		Lookup lookup(&pushdown_, &family, true, keys, count);

		db_->MultiGet(options, family, count, keys, values, timestamps, statuses, sorted);
	}

	void MultiGet(const ReadOptions &options, ColumnFamilyHandle *family, size_t count,
		      const Slice *keys, PinnableSlice *values, Status *statuses,
		      bool sorted) override
	{
		Lookup lookup(&pushdown_, &family, true, keys, count);

		db_->MultiGet(options, family, count, keys, values, statuses, sorted);
	}

	std::vector<Status> MultiGet(const ReadOptions &options,
				     const std::vector<ColumnFamilyHandle *> &families,
				     const std::vector<Slice> &keys,
				     std::vector<std::string> *values,
				     std::vector<std::string> *timestamps) override
	{
		Lookup lookup(&pushdown_, families.data(), false, keys.data(), keys.size());

		return db_->MultiGet(options, families, keys, values, timestamps);
	}

	std::vector<Status> MultiGet(const ReadOptions &options,
				     const std::vector<ColumnFamilyHandle *> &families,
				     const std::vector<Slice> &keys,
				     std::vector<std::string> *values) override
	{
		Lookup lookup(&pushdown_, families.data(), false, keys.data(), keys.size());

		return db_->MultiGet(options, families, keys, values);
	}
#endif

	bool GetIntProperty(ColumnFamilyHandle *family, const Slice &name, uint64_t *value) override
	{
		for (int i = 0; i < kCounters && name.starts_with("sode."); i++) {
			if (name == std::string("sode.") + kCounterNames[i]) {
				*value = pushdown_.stats.counts[i];
				return true;
			}
		}
		return db_->GetIntProperty(family, name, value);
	}

	bool GetMapProperty(ColumnFamilyHandle *family, const Slice &name,
			    std::map<std::string, std::string> *values) override
	{
		if (name != "sode.stats") {
			return db_->GetMapProperty(family, name, values);
		}
		for (int i = 0; i < kCounters; i++) {
			(*values)[kCounterNames[i]] = std::to_string(pushdown_.stats.counts[i]);
		}
		return true;
	}

	bool GetProperty(ColumnFamilyHandle *family, const Slice &name, std::string *value) override
	{
		uint64_t number;

		if (name == "sode.reason") {
			*value = pushdown_.stats.reason.Get();
			return true;
		}
		if (name == "sode.stats") {
			value->clear();
		} else if (name.starts_with("sode.") && GetIntProperty(family, name, &number)) {
			*value = std::to_string(number);
			return true;
		} else if (!db_->GetProperty(family, name, value)) {
			return false;
		}
		/* The stock tools print that one. */
		if (name == "sode.stats" || name == rocksdb::DB::Properties::kStats) {
			for (int i = 0; i < kCounters; i++) {
				*value += std::string("sode.") + kCounterNames[i] + ": " +
					  std::to_string(pushdown_.stats.counts[i]) + "\n";
			}
			std::string reason = pushdown_.stats.reason.Get();

			*value += reason.empty() ? "" : "sode.reason: " + reason + "\n";
		}
		return true;
	}

	Status SetDBOptions(const std::unordered_map<std::string, std::string> &options) override
	{
		auto others = options;
		auto ours = others.extract("sode.pushdown");
		sode_pushdown mode = pushdown_.mode;

		if (ours &&
		    !sode_pushdown_parse(ours.mapped().data(), ours.mapped().size(), &mode)) {
			return Status::InvalidArgument("sode.pushdown must be auto, on or off");
		}
		Status status = ours && others.empty() ? Status::OK() : db_->SetDBOptions(others);

		if (status.ok()) {
			pushdown_.mode = mode;
		}
		return status;
	}

      private:
	Pushdown pushdown_;
};

/* NULL unless the file system is one of ours, or wraps one. */
const Binding *
BindingOf(const rocksdb::FileSystem &fs)
{
	const Binding *on_volume = fs.CheckedCast<FileSystem>();

	return on_volume != nullptr ? on_volume : fs.CheckedCast<LocalFileSystem>();
}

/* Without `families` it opens those that the short form of DB::Open() does. */
Status
Open(const std::string &uri, const rocksdb::Options &options, const std::string &name,
     const std::vector<rocksdb::ColumnFamilyDescriptor> *families,
     std::vector<ColumnFamilyHandle *> *handles, std::unique_ptr<rocksdb::DB> *db)
{
	std::shared_ptr<rocksdb::FileSystem> fs;
	Status status = NewRocksDBFileSystem(uri, &fs);

	if (!status.ok()) {
		return status;
	}
	const Settings &settings = BindingOf(*fs)->settings;

	/* It deletes files through an Env of its own, which is likely to be the local one. */
	if (options.sst_file_manager != nullptr && !settings.files) {
		return Status::InvalidArgument(
			"sst_file_manager needs the volume's Env",
			"make one with NewRocksDBFileSystem(), open on it, and call WrapRocksDB()");
	}
	/* One that encrypts, say, must not be dropped without a word. */
	if (settings.files && BindingOf(*options.env->GetFileSystem()) == nullptr &&
	    !options.env->GetFileSystem()->IsInstanceOf(rocksdb::FileSystem::kDefaultName())) {
		return Status::InvalidArgument(
			"options.env has a file system of its own",
			"build it on NewRocksDBFileSystem(), open on it, and call WrapRocksDB()");
	}
	bool read_only = settings.read_only;
	std::unique_ptr<rocksdb::Env> env = rocksdb::NewCompositeEnv(fs);
	std::vector<rocksdb::ColumnFamilyDescriptor> usual = {
		{rocksdb::kDefaultColumnFamilyName, options}};
	rocksdb::DBOptions with_env = options;
#if ROCKSDB_MAJOR >= 10
	std::unique_ptr<rocksdb::DB> opened;
#else
	rocksdb::DB *opened = nullptr;
#endif

	if (options.persist_stats_to_disk && !read_only) {
		usual.emplace_back(rocksdb::kPersistentStatsColumnFamilyName, options);
	}
	families = families ?: &usual;
	with_env.env = env.get();
	status = read_only
			 ? rocksdb::DB::OpenForReadOnly(with_env, name, *families, handles, &opened)
			 : rocksdb::DB::Open(with_env, name, *families, handles, &opened);
	if (status.ok()) {
		/* NOLINTNEXTLINE(performance-move-const-arg): in later releases it is an owner. */
		*db = WrapRocksDB(std::unique_ptr<rocksdb::DB>(std::move(opened)));
		static_cast<PushdownDB &>(**db).env = std::move(env);
	}
	return status;
}

} // namespace

std::unique_ptr<rocksdb::DB>
WrapRocksDB(std::unique_ptr<rocksdb::DB> db)
{
	const Binding *binding = db != nullptr ? BindingOf(*db->GetFileSystem()) : nullptr;

	if (binding == nullptr || dynamic_cast<PushdownDB *>(db.get()) != nullptr) {
		return db;
	}
	return std::make_unique<PushdownDB>(std::move(db), *binding);
}

Status
OpenRocksDB(const std::string &uri, const rocksdb::DBOptions &options, const std::string &name,
	    const std::vector<rocksdb::ColumnFamilyDescriptor> &families,
	    std::vector<ColumnFamilyHandle *> *handles, std::unique_ptr<rocksdb::DB> *db)
{
	return Open(uri, rocksdb::Options(options, {}), name, &families, handles, db);
}

Status
OpenRocksDB(const std::string &uri, const rocksdb::Options &options, const std::string &name,
	    std::unique_ptr<rocksdb::DB> *db)
{
	std::vector<ColumnFamilyHandle *> handles;
	Status status = Open(uri, options, name, nullptr, &handles, db);

	/* The database has handles of its own for these. */
	for (ColumnFamilyHandle *handle : handles) {
		delete handle;
	}
	return status;
}

} // namespace sode
