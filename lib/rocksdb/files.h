/* SPDX-License-Identifier: BSD-3-Clause */

/* RocksDB's kinds of open file. */

#ifndef SODE_ROCKSDB_FILES_H
#define SODE_ROCKSDB_FILES_H

#include <rocksdb/file_system.h>

#include "lib/rocksdb/lookup.h"

namespace sode
{

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::Slice;

class SequentialFile : public rocksdb::FSSequentialFile
{
      public:
	IOStatus Read(size_t len, const IOOptions &, Slice *result, char *scratch,
		      IODebugContext *) override
	{
		IOStatus status = file.Read(offset_, len, result, scratch);

		offset_ += result->size();
		return status;
	}

	IOStatus Skip(uint64_t len) override
	{
		offset_ += len;
		return IOStatus::OK();
	}

	File file;

      private:
	uint64_t offset_ = 0;
};

class VolumeTable : public Table
{
      public:
	VolumeTable(const std::shared_ptr<Mount> &owner, const std::string &path)
	    : Table(owner, path, false)
	{
	}

	std::shared_ptr<File> Lend(Stats *) override
	{
		return file;
	}

	/* Every change of a name on a volume passes through the mount. */
	bool IsSameFile(const Table &) const override
	{
		return true;
	}

	const std::shared_ptr<File> file = std::make_shared<File>();
};

class RandomAccessFile : public rocksdb::FSRandomAccessFile
{
      public:
	explicit RandomAccessFile(const std::shared_ptr<Table> &table)
	    : table_(std::static_pointer_cast<VolumeTable>(table))
	{
	}

	IOStatus Read(uint64_t offset, size_t len, const IOOptions &, Slice *result, char *scratch,
		      IODebugContext *) const override
	{
		if (!Lookup::Serve(*table_, {offset, len}, scratch)) {
			return table_->file->Read(offset, len, result, scratch);
		}
		*result = Slice(scratch, len);
		return IOStatus::OK();
	}

#if ROCKSDB_MAJOR >= 10
	IOStatus GetFileSize(uint64_t *size) override
	{
		*size = sode_file_size(table_->file->handle);
		return IOStatus::OK();
	}
#endif

      private:
	std::shared_ptr<VolumeTable> table_;
};

/* No kernel keeps what a process has closed, so closing syncs. */
template <typename Base> class Writer : public Base
{
      public:
	~Writer() override
	{
		Writer::Close(IOOptions(), nullptr).PermitUncheckedError();
	}

	IOStatus Flush(const IOOptions &, IODebugContext *) override
	{
		return IOStatus::OK();
	}

	IOStatus Sync(const IOOptions &, IODebugContext *) override
	{
		/* Cleared first, so that a write on another thread is never missed. */
		dirty_ = false;
		return file.handle != nullptr ? file.Sync() : IOStatus::OK();
	}

	IOStatus Close(const IOOptions &, IODebugContext *) override
	{
		IOStatus status = dirty_.exchange(false) ? file.Sync() : IOStatus::OK();

		file.Close();
		return status;
	}

	File file;

      protected:
	IOStatus Changed(IOStatus status)
	{
		dirty_ = true;
		return status;
	}

      private:
	std::atomic<bool> dirty_ = false;
};

class WritableFile : public Writer<rocksdb::FSWritableFile>
{
      public:
	using FSWritableFile::Append;

	IOStatus Append(const Slice &data, const IOOptions &, IODebugContext *) override
	{
		IOStatus status = Changed(file.Write(size, data));

		size += status.ok() ? data.size() : 0;
		return status;
	}

	IOStatus Truncate(uint64_t new_size, const IOOptions &, IODebugContext *) override
	{
		IOStatus status = Changed(Check(sode_truncate(file.handle, new_size), file.name));

		size = status.ok() ? new_size : size;
		return status;
	}

	bool IsSyncThreadSafe() const override
	{
		return true;
	}
	uint64_t GetFileSize(const IOOptions &, IODebugContext *) override
	{
		return size;
	}

	uint64_t size = 0;
};

class RandomRWFile : public Writer<rocksdb::FSRandomRWFile>
{
      public:
	IOStatus Write(uint64_t offset, const Slice &data, const IOOptions &,
		       IODebugContext *) override
	{
		return Changed(file.Write(offset, data));
	}

	IOStatus Read(uint64_t offset, size_t len, const IOOptions &, Slice *result, char *scratch,
		      IODebugContext *) const override
	{
		return file.Read(offset, len, result, scratch);
	}
};

/* A change of names is durable when it returns. */
class Directory : public rocksdb::FSDirectory
{
      public:
	IOStatus Fsync(const IOOptions &, IODebugContext *) override
	{
		return IOStatus::OK();
	}
	IOStatus Close(const IOOptions &, IODebugContext *) override
	{
		return IOStatus::OK();
	}
};

class FileLock : public rocksdb::FileLock
{
      public:
	explicit FileLock(std::string locked) : name(std::move(locked))
	{
	}

	const std::string name;
};

} // namespace sode

#endif
