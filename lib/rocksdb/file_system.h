/* SPDX-License-Identifier: BSD-3-Clause */

/* RocksDB's FileSystem on a volume, with the directories that docs/volume.md describes. */

#ifndef SODE_ROCKSDB_FILE_SYSTEM_H
#define SODE_ROCKSDB_FILE_SYSTEM_H

#include "lib/rocksdb/files.h"

namespace sode
{

using rocksdb::FileOptions;

class FileSystem : public rocksdb::FileSystem, public Binding
{
      public:
	static const char *kClassName()
	{
		return "SodeFileSystem";
	}
	const char *Name() const override
	{
		return kClassName();
	}

	IOStatus NewSequentialFile(const std::string &path, const FileOptions &,
				   std::unique_ptr<rocksdb::FSSequentialFile> *result,
				   IODebugContext *) override;
	IOStatus NewRandomAccessFile(const std::string &path, const FileOptions &options,
				     std::unique_ptr<rocksdb::FSRandomAccessFile> *result,
				     IODebugContext *) override;
	IOStatus NewWritableFile(const std::string &path, const FileOptions &,
				 std::unique_ptr<rocksdb::FSWritableFile> *result,
				 IODebugContext *) override;
	IOStatus ReopenWritableFile(const std::string &path, const FileOptions &,
				    std::unique_ptr<rocksdb::FSWritableFile> *result,
				    IODebugContext *) override;
	IOStatus NewRandomRWFile(const std::string &path, const FileOptions &,
				 std::unique_ptr<rocksdb::FSRandomRWFile> *result,
				 IODebugContext *) override;
	IOStatus NewLogger(const std::string &path, const IOOptions &,
			   std::shared_ptr<rocksdb::Logger> *result, IODebugContext *) override;
	IOStatus NewDirectory(const std::string &path, const IOOptions &,
			      std::unique_ptr<rocksdb::FSDirectory> *result,
			      IODebugContext *) override;
	IOStatus FileExists(const std::string &path, const IOOptions &options,
			    IODebugContext *debug) override;
	IOStatus IsDirectory(const std::string &path, const IOOptions &, bool *is_directory,
			     IODebugContext *) override;
	IOStatus GetChildren(const std::string &path, const IOOptions &,
			     std::vector<std::string> *children, IODebugContext *) override;
	IOStatus DeleteFile(const std::string &path, const IOOptions &, IODebugContext *) override;
	IOStatus Truncate(const std::string &path, size_t size, const IOOptions &,
			  IODebugContext *) override;
	IOStatus CreateDir(const std::string &path, const IOOptions &options,
			   IODebugContext *debug) override;
	IOStatus CreateDirIfMissing(const std::string &path, const IOOptions &,
				    IODebugContext *) override;
	IOStatus DeleteDir(const std::string &path, const IOOptions &, IODebugContext *) override;
	IOStatus GetFileSize(const std::string &path, const IOOptions &, uint64_t *size,
			     IODebugContext *) override;
	IOStatus GetFileModificationTime(const std::string &path, const IOOptions &, uint64_t *time,
					 IODebugContext *) override;
	IOStatus RenameFile(const std::string &from, const std::string &to, const IOOptions &,
			    IODebugContext *) override;
	IOStatus LinkFile(const std::string &from, const std::string &to, const IOOptions &,
			  IODebugContext *) override;
	IOStatus LockFile(const std::string &path, const IOOptions &, rocksdb::FileLock **lock,
			  IODebugContext *) override;
	IOStatus UnlockFile(rocksdb::FileLock *lock, const IOOptions &, IODebugContext *) override;
	IOStatus GetTestDirectory(const IOOptions &options, std::string *path,
				  IODebugContext *debug) override;
	IOStatus GetAbsolutePath(const std::string &path, const IOOptions &, std::string *absolute,
				 IODebugContext *) override;
	IOStatus GetFreeSpace(const std::string &path, const IOOptions &, uint64_t *available,
			      IODebugContext *) override;

#if ROCKSDB_MAJOR >= 9
	/* Reads block, so RocksDB must not plan on asynchronous ones or on a kernel's read-ahead.
	 */
	void SupportedOps(int64_t &operations) override
	{
		operations = 0;
	}
#endif
};

} // namespace sode

#endif
