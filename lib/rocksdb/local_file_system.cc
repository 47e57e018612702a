/* SPDX-License-Identifier: BSD-3-Clause */

#include "lib/rocksdb/local_file_system.h"

#include <algorithm>

#include "lib/rocksdb/local_file.h"

namespace sode
{
namespace
{

std::optional<Inode>
HomeOf(const std::string &path)
{
	return InodeAt(path.substr(0, path.rfind('/') + 1) + ".");
}

} // namespace

std::optional<Inode>
LocalFileSystem::LockedHomeOf(const std::string &path)
{
	std::optional<Inode> home = HomeOf(path);
	std::lock_guard guard(mutex_);

	return std::ranges::any_of(homes_, [&](auto &lock) { return lock.second == home; })
		       ? home
		       : std::nullopt;
}

IOStatus
LocalFileSystem::NewRandomAccessFile(const std::string &path, const FileOptions &options,
				     std::unique_ptr<rocksdb::FSRandomAccessFile> *result,
				     IODebugContext *debug)
{
	/* RocksDB keeps its descriptor to itself, so the name must mean one file throughout. */
	struct stat before = {};
	bool is_table = path.ends_with(".sst") && !options.use_mmap_reads &&
			stat(path.c_str(), &before) == 0;
	IOStatus status = target()->NewRandomAccessFile(path, options, result, debug);

	if (status.ok() && is_table && InodeAt(path) == Inode(before.st_dev, before.st_ino)) {
		auto table = std::make_shared<LocalTable>(
			mount, path, before, !(*result)->use_direct_io(), LockedHomeOf(path));

		*result = NewLocalFile(std::move(*result), mount->ShareTable(table));
	}
	return status;
}

IOStatus
LocalFileSystem::LockFile(const std::string &path, const IOOptions &options,
			  rocksdb::FileLock **lock, IODebugContext *debug)
{
	IOStatus status = target()->LockFile(path, options, lock, debug);
	std::optional<Inode> home = HomeOf(path);
	std::lock_guard guard(mutex_);

	if (status.ok() && home) {
		homes_[*lock] = *home;
	}
	return status;
}

IOStatus
LocalFileSystem::UnlockFile(rocksdb::FileLock *lock, const IOOptions &options,
			    IODebugContext *debug)
{
	std::lock_guard guard(mutex_);

	if (auto held = homes_.extract(lock)) {
		LocalTable::DisownAll(held.mapped());
	}
	return target()->UnlockFile(lock, options, debug);
}

} // namespace sode
