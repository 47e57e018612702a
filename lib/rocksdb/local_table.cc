/* SPDX-License-Identifier: BSD-3-Clause */

#include "lib/rocksdb/local_table.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>
#include <utility>

#include "lib/util/monotonic.h"

namespace sode
{
namespace
{

/* How long a table's being on the device, or not, is taken for granted. */
constexpr uint64_t kCheckNs = 1'000'000'000;

/* All the process's local tables. Its mutex comes before a table's. */
struct Ledger {
	std::mutex mutex;
	std::multimap<Inode, LocalTable *> tables;
	/* One for each table, which is RocksDB's, and those of the files that chains have. */
	std::atomic<uint64_t> descriptors = 0;
};

/* Never destroyed, since a static database can outlive anything. */
Ledger &
TheLedger()
{
	static auto *ledger = new Ledger;

	return *ledger;
}

/* Chains have descriptors only while the tables' total is within this. */
uint64_t
DescriptorBudget()
{
	rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur / 2;
}

struct CountedFile : File {
	/* A lease takes a descriptor of its own. */
	explicit CountedFile(bool vouched)
	    : cost(vouched ? 1 : 2),
	      within_budget((TheLedger().descriptors += cost) <= DescriptorBudget())
	{
	}
	~CountedFile()
	{
		TheLedger().descriptors -= cost;
	}

	const uint64_t cost;
	const bool within_budget;
};

Inode
InodeOf(const struct stat &status)
{
	return {status.st_dev, status.st_ino};
}

std::string
Absolute(const std::string &path)
{
	std::error_code error;

	return std::filesystem::absolute(path, error);
}

} // namespace

std::optional<Inode>
InodeAt(const std::string &path)
{
	struct stat status = {};

	return stat(path.c_str(), &status) == 0 ? std::optional(InodeOf(status)) : std::nullopt;
}

LocalTable::LocalTable(const std::shared_ptr<Mount> &owner, const std::string &path,
		       const struct stat &opened, bool page_cache, std::optional<Inode> home)
    : Table(owner, path, page_cache), path_(Absolute(path)), opened_(opened), home_(home)
{
	Ledger &ledger = TheLedger();
	std::lock_guard guard(ledger.mutex);
	auto [first, last] = ledger.tables.equal_range(InodeOf(opened_));

	/* Another reader may be another database, which the owner's deletions do not wait for. */
	for (auto other = first; other != last; ++other) {
		other->second->Disown();
		disowned_ = true;
	}
	/* RocksDB's need comes first. */
	if (uint64_t count = ++ledger.descriptors;
	    count > DescriptorBudget() && count > ledger.tables.size() + 1) {
		std::ranges::any_of(ledger.tables,
				    [](auto &entry) { return entry.second->GiveUpDescriptor(); });
	}
	ledger.tables.emplace(InodeOf(opened_), this);
}

LocalTable::~LocalTable()
{
	Ledger &ledger = TheLedger();
	std::lock_guard guard(ledger.mutex);
	auto entry = ledger.tables.lower_bound(InodeOf(opened_));

	while (entry->second != this) {
		++entry;
	}
	ledger.tables.erase(entry);
	ledger.descriptors--;
}

/* An inode's number recurs once RocksDB has closed the file, and a lookup may hold this longer. */
bool
LocalTable::IsSameFile(const struct stat &status) const
{
	return InodeOf(status) == InodeOf(opened_) && status.st_size == opened_.st_size &&
	       status.st_mtim.tv_sec == opened_.st_mtim.tv_sec &&
	       status.st_mtim.tv_nsec == opened_.st_mtim.tv_nsec;
}

bool
LocalTable::IsSameFile(const Table &other) const
{
	return other.buffered == buffered &&
	       IsSameFile(static_cast<const LocalTable &>(other).opened_);
}

/* Whoever has a second name for it, or the true one of a symbolic link, knows of no lock. */
bool
LocalTable::IsOurs() const
{
	struct stat entry = {};

	return home_ && !disowned_ && lstat(path_.c_str(), &entry) == 0 && IsSameFile(entry) &&
	       entry.st_nlink == 1;
}

void
LocalTable::Refuse(Stats *stats, Counter cause, const std::string &text)
{
	file_ = nullptr;
	refusal_ = cause;
	stats->reason.Tell(text);
}

void
LocalTable::Open(Stats *stats)
{
	bool vouched = IsOurs();
	auto file = std::make_shared<CountedFile>(vouched);
	struct stat status = {};

	if (!file->within_budget) {
		return Refuse(stats, kDescriptors,
			      "tables take half of this process's descriptors: raise `ulimit -n`");
	}
	int fd = open(path_.c_str(), O_RDONLY | O_CLOEXEC | (buffered ? 0 : O_DIRECT));

	if (fd < 0) {
		return Refuse(stats, errno == EMFILE ? kDescriptors : kNotOnDevice,
			      path_ + ": " + strerror(errno));
	}
	sode_fd_opts opts = {sizeof(opts), vouched ? SODE_FD_VOUCHED : 0, path_.c_str()};
	int rc;

	posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
	if (fstat(fd, &status) != 0 || InodeOf(status) != InodeOf(opened_)) {
		Refuse(stats, kNotOnDevice, path_ + " was replaced since RocksDB opened it");
	} else if ((rc = sode_open_fd(mount->store->conn, fd, &opts, &file->handle)) != 0) {
		Refuse(stats, rc == -EMFILE ? kDescriptors : kNotOnDevice, sode_last_error());
	} else {
		file->mount = mount;
		file->name = name;
		file_ = file;
		if (vouched) {
			std::erase_if(vouched_, [](const auto &old) { return old.expired(); });
			vouched_.push_back(file);
		}
	}
	close(fd);
}

std::shared_ptr<File>
LocalTable::Lend(Stats *stats)
{
	uint64_t now = sode_monotonic_ns();
	std::lock_guard guard(mutex_);

	if (now >= next_check_ns_) {
		bool opens = file_ == nullptr;
		sode_fd_info info;

		next_check_ns_ = now + kCheckNs;
		if (opens) {
			Open(stats);
		}
		if (file_ != nullptr && !sode_store_on_device(mount->store, file_->handle, &info)) {
			Refuse(stats, kNotOnDevice, info.reason);
		} else if (file_ != nullptr && opens) {
			stats->Add(info.guard == SODE_FD_GUARD_VOUCHED ? kVouchedOpens
								       : kGuardedOpens);
		}
	}
	if (file_ == nullptr) {
		stats->Add(refusal_);
	}
	return file_;
}

bool
LocalTable::GiveUpDescriptor()
{
	std::lock_guard guard(mutex_);

	refusal_ = file_ != nullptr ? kDescriptors : refusal_;
	return std::exchange(file_, nullptr) != nullptr;
}

void
LocalTable::Disown()
{
	std::lock_guard guard(mutex_);

	disowned_ = true;
	for (const std::weak_ptr<File> &vouched : std::exchange(vouched_, {})) {
		if (std::shared_ptr<File> file = vouched.lock()) {
			file->recalled = true;
			file_ = nullptr;
			next_check_ns_ = 0;
		}
	}
}

void
LocalTable::Disown(const std::string &path)
{
	if (std::optional<Inode> inode = InodeAt(path)) {
		std::lock_guard guard(TheLedger().mutex);
		auto [first, last] = TheLedger().tables.equal_range(*inode);

		std::for_each(first, last, [](auto &entry) { entry.second->Disown(); });
	}
}

void
LocalTable::DisownAll(Inode home)
{
	std::lock_guard guard(TheLedger().mutex);

	for (auto &[inode, table] : TheLedger().tables) {
		if (table->home_ == home) {
			table->Disown();
		}
	}
}

} // namespace sode
