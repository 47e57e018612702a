/* SPDX-License-Identifier: BSD-3-Clause */

#include "lib/rocksdb/local_file.h"

#include <cstring>

#include "lib/rocksdb/lookup.h"

namespace sode
{
namespace
{

using rocksdb::FSRandomAccessFile;
using rocksdb::FSReadRequest;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::Slice;

/* Its type differs between releases. */
template <typename Callback, typename... Rest>
Callback CallbackOf(IOStatus (FSRandomAccessFile::*)(FSReadRequest &, const IOOptions &, Callback,
						     Rest...));
using AsyncCallback = decltype(CallbackOf(&FSRandomAccessFile::ReadAsync));

/* A read of any alignment, as one that O_DIRECT takes. */
struct Bounce {
	Bounce(Block block, size_t alignment)
	    : wanted(block), offset(block.offset - block.offset % alignment),
	      len((block.offset + block.length - offset + alignment - 1) / alignment * alignment),
	      memory(new char[len + alignment]),
	      scratch(memory.get() + -reinterpret_cast<uintptr_t>(memory.get()) % alignment)
	{
	}

	/* Copies the wanted bytes out of what was read, which may be short. */
	Slice Take(Slice got, char *to) const
	{
		got.remove_prefix(std::min<size_t>(wanted.offset - offset, got.size()));
		size_t size = std::min<size_t>(got.size(), wanted.length);

		memcpy(to, got.data(), size);
		return {to, size};
	}

	Block wanted;
	uint64_t offset;
	size_t len;
	std::unique_ptr<char[]> memory;
	char *scratch;
};

class LocalFile : public rocksdb::FSRandomAccessFileOwnerWrapper
{
      public:
	LocalFile(std::unique_ptr<FSRandomAccessFile> file, std::shared_ptr<Table> table)
	    : FSRandomAccessFileOwnerWrapper(std::move(file)), table_(std::move(table))
	{
	}

	/* RocksDB widens a direct read to whole sectors, which hides the block that it wants. */
	bool use_direct_io() const override
	{
		return !table_->buffered && !Aligns();
	}

	IOStatus Read(uint64_t offset, size_t len, const IOOptions &options, Slice *result,
		      char *scratch, IODebugContext *debug) const override
	{
		if (Serve({offset, len}, options, result, scratch)) {
			return IOStatus::OK();
		}
		if (!Aligns()) {
			return Ended(target()->Read(offset, len, options, result, scratch, debug));
		}
		Bounce bounce({offset, len}, GetRequiredBufferAlignment());
		Slice got;
		IOStatus status = target()->Read(bounce.offset, bounce.len, options, &got,
						 bounce.scratch, debug);

		*result = bounce.Take(got, scratch);
		return status;
	}

	IOStatus MultiRead(FSReadRequest *requests, size_t count, const IOOptions &options,
			   IODebugContext *debug) override
	{
		std::vector<FSReadRequest *> left;

		for (FSReadRequest *request = requests; request < requests + count; request++) {
			if (Serve({request->offset, request->len}, options, &request->result,
				  request->scratch)) {
				request->status = IOStatus::OK();
			} else {
				left.push_back(request);
			}
		}
		if (left.size() == count && !Aligns()) {
			return Ended(target()->MultiRead(requests, count, options, debug));
		}
		return left.empty() ? IOStatus::OK() : ReadTogether(left, options, debug);
	}

	IOStatus ReadAsync(FSReadRequest &request, const IOOptions &options, AsyncCallback done,
			   void *arg, void **handle, rocksdb::IOHandleDeleter *deleter,
			   IODebugContext *debug) override
	{
		/* NOLINTNEXTLINE(bugprone-parent-virtual-call): that one goes through Read(). */
		return Aligns() ? FSRandomAccessFile::ReadAsync(request, options, done, arg, handle,
								deleter, debug)
				: target()->ReadAsync(request, options, done, arg, handle, deleter,
						      debug);
	}

	/* Refused, RocksDB reads ahead into a buffer of its own, as it does for a direct file. */
	IOStatus Prefetch(uint64_t offset, size_t len, const IOOptions &options,
			  IODebugContext *debug) override
	{
		if (Aligns()) {
			return IOStatus::NotSupported();
		}
		return target()->Prefetch(offset, len, options, debug);
	}

      private:
	/* Whether the file is direct, and RocksDB has been told on this thread that it is not. */
	bool Aligns() const
	{
		return !table_->buffered && Lookup::Mode() != SODE_PUSHDOWN_OFF;
	}

	static IOStatus Ended(IOStatus status)
	{
		Lookup::EndReads();
		return status;
	}

	bool Serve(Block block, const IOOptions &options, Slice *result, char *scratch) const
	{
		if (!Lookup::Serve(*table_, block, scratch)) {
			return false;
		}
		/*
		 * The device fills no page cache. Without this, chains would beat cold reads for
		 * ever, where plain reads would soon have been warm.
		 */
		if (table_->buffered && Lookup::Mode() == SODE_PUSHDOWN_AUTO) {
			target()->Prefetch(block.offset, block.length, options, nullptr)
				.PermitUncheckedError();
		}
		*result = Slice(scratch, block.length);
		return true;
	}

	IOStatus ReadTogether(const std::vector<FSReadRequest *> &requests,
			      const IOOptions &options, IODebugContext *debug)
	{
		size_t alignment = Aligns() ? GetRequiredBufferAlignment() : 1;
		std::vector<FSReadRequest> reads(requests.size());
		std::vector<Bounce> bounces;

		bounces.reserve(reads.size());
		for (size_t i = 0; i < reads.size(); i++) {
			bounces.emplace_back(Block{requests[i]->offset, requests[i]->len},
					     alignment);
			reads[i].offset = bounces[i].offset;
			reads[i].len = bounces[i].len;
			reads[i].scratch = bounces[i].scratch;
		}
		IOStatus status = target()->MultiRead(reads.data(), reads.size(), options, debug);

		for (size_t i = 0; i < reads.size(); i++) {
			requests[i]->status = reads[i].status;
			requests[i]->result =
				bounces[i].Take(reads[i].result, requests[i]->scratch);
		}
		return status;
	}

	const std::shared_ptr<Table> table_;
};

} // namespace

std::unique_ptr<FSRandomAccessFile>
NewLocalFile(std::unique_ptr<FSRandomAccessFile> file, std::shared_ptr<Table> table)
{
	return std::make_unique<LocalFile>(std::move(file), std::move(table));
}

} // namespace sode
