/* SPDX-License-Identifier: BSD-3-Clause */

/* RocksDB's own file system, watched: for the tables that it opens, and for what may change one. */

#ifndef SODE_ROCKSDB_LOCAL_FILE_SYSTEM_H
#define SODE_ROCKSDB_LOCAL_FILE_SYSTEM_H

#include <rocksdb/file_system.h>

#include <map>

#include "lib/rocksdb/local_table.h"

namespace sode
{

using rocksdb::FileOptions;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;

class LocalFileSystem : public rocksdb::FileSystemWrapper, public Binding
{
      public:
	LocalFileSystem() : FileSystemWrapper(rocksdb::FileSystem::Default())
	{
	}

	static const char *kClassName()
	{
		return "SodeLocalFileSystem";
	}
	const char *Name() const override
	{
		return kClassName();
	}

	IOStatus NewRandomAccessFile(const std::string &path, const FileOptions &options,
				     std::unique_ptr<rocksdb::FSRandomAccessFile> *result,
				     IODebugContext *debug) override;
	IOStatus LockFile(const std::string &path, const IOOptions &options,
			  rocksdb::FileLock **lock, IODebugContext *debug) override;
	IOStatus UnlockFile(rocksdb::FileLock *lock, const IOOptions &options,
			    IODebugContext *debug) override;

	IOStatus NewWritableFile(const std::string &path, const FileOptions &options,
				 std::unique_ptr<rocksdb::FSWritableFile> *result,
				 IODebugContext *debug) override
	{
		return Touching(path)->NewWritableFile(path, options, result, debug);
	}

	IOStatus ReopenWritableFile(const std::string &path, const FileOptions &options,
				    std::unique_ptr<rocksdb::FSWritableFile> *result,
				    IODebugContext *debug) override
	{
		return Touching(path)->ReopenWritableFile(path, options, result, debug);
	}

	IOStatus ReuseWritableFile(const std::string &path, const std::string &old,
				   const FileOptions &options,
				   std::unique_ptr<rocksdb::FSWritableFile> *result,
				   IODebugContext *debug) override
	{
		return Touching(old)->ReuseWritableFile(path, old, options, result, debug);
	}

	IOStatus NewRandomRWFile(const std::string &path, const FileOptions &options,
				 std::unique_ptr<rocksdb::FSRandomRWFile> *result,
				 IODebugContext *debug) override
	{
		return Touching(path)->NewRandomRWFile(path, options, result, debug);
	}

	IOStatus
	NewMemoryMappedFileBuffer(const std::string &path,
				  std::unique_ptr<rocksdb::MemoryMappedFileBuffer> *result) override
	{
		return Touching(path)->NewMemoryMappedFileBuffer(path, result);
	}

	IOStatus Truncate(const std::string &path, size_t size, const IOOptions &options,
			  IODebugContext *debug) override
	{
		return Touching(path)->Truncate(path, size, options, debug);
	}

	IOStatus LinkFile(const std::string &from, const std::string &to, const IOOptions &options,
			  IODebugContext *debug) override
	{
		return Touching(from)->LinkFile(from, to, options, debug);
	}

	IOStatus RenameFile(const std::string &from, const std::string &to,
			    const IOOptions &options, IODebugContext *debug) override
	{
		return Touching(from)->RenameFile(from, to, options, debug);
	}

      private:
	rocksdb::FileSystem *Touching(const std::string &path)
	{
		LocalTable::Disown(path);
		return target();
	}

	std::optional<Inode> LockedHomeOf(const std::string &path);

	std::mutex mutex_;
	/* The directory of each lock that was taken through this object. */
	std::map<rocksdb::FileLock *, Inode> homes_;
};

} // namespace sode

#endif
