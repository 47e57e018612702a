/* SPDX-License-Identifier: BSD-3-Clause */

/* No checksum is checked here. Damage makes for wrong guesses, which RocksDB never sees. */

#include "lib/rocksdb/table.h"

#include <algorithm>
#include <cstring>

using rocksdb::Slice;

namespace sode
{
namespace
{

constexpr uint64_t kMagic = 0x88e241b785f4cff7;
/* That of format version 0, whose footer is shorter. */
constexpr uint64_t kLegacyMagic = 0xdb4775248b80fb57;
constexpr size_t kFooterSize = 53;
constexpr size_t kLegacyFooterSize = 48;
constexpr uint32_t kLatestVersion = 7;
/* From this version the footer has only the metaindex's size, and that has the index. */
constexpr uint32_t kMetaindexOnlyVersion = 6;
constexpr size_t kMetaindexSizeAt = 13;
/* What the host will keep of one index. */
constexpr uint64_t kLargestTop = 64 << 10;

enum IndexType : uint32_t {
	kPartitioned = 2,
	kWithFirstKeys = 3
};

sode_rocksdb_search
Parser(const Slice &bytes, const Slice &key = {}, unsigned flags = 0)
{
	sode_rocksdb_search search = {};

	search.bytes = reinterpret_cast<const unsigned char *>(bytes.data());
	search.end = bytes.size();
	search.key = reinterpret_cast<const unsigned char *>(key.data());
	search.key_len = key.size();
	search.flags = flags;
	return search;
}

Block
TakeHandle(sode_rocksdb_search *parser)
{
	sode_rocksdb_take_handle(parser, 0);
	return {parser->value_at, sode_rocksdb_block_length(parser)};
}

template <typename T>
T
Fixed(const char *bytes)
{
	T value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

/* Each step does nothing once one has met an obstacle. */
class LayoutReader
{
      public:
	LayoutReader(const File &file, Layout *layout) : file_(file), layout_(layout)
	{
	}

	void Run()
	{
		std::optional<Block> index;
		std::string metaindex = ReadBlock(ReadFooter(&index));
		std::string properties = ReadBlock(Handle(metaindex, "rocksdb.properties"));
		Slice type_bytes = Value(properties, "rocksdb.block.based.table.index.type");
		uint32_t type = type_bytes.size() == 4 ? Fixed<uint32_t>(type_bytes.data()) : 0;

		Require(type <= kWithFirstKeys, kUnknownFormat);
		layout_->data_end = Number(properties, "rocksdb.data.size");
		layout_->data_length =
			layout_->data_end /
			std::max<uint64_t>(Number(properties, "rocksdb.num.data.blocks"), 1);
		layout_->partitioned = type == kPartitioned;
		layout_->flags = type == kWithFirstKeys ? SODE_ROCKSDB_FIRST_KEYS : 0;
		if (Number(properties, "rocksdb.index.key.is.user.key") == 0) {
			layout_->flags |= SODE_ROCKSDB_INTERNAL_KEYS;
		}
		if (Number(properties, "rocksdb.index.value.is.delta.encoded") != 0) {
			layout_->flags |= SODE_ROCKSDB_DELTAS;
		}
		index = index ? index : Handle(metaindex, "rocksdb.index");
		Require(index->length <= kLargestTop, kLargeIndex);
		layout_->index = ReadBlock(*index);
		if (!Value(metaindex, "partitionedfilter.", false).empty()) {
			layout_->filter = ReadBlock(Handle(metaindex, "partitionedfilter.", false));
		}
	}

      private:
	bool Require(bool condition, Counter obstacle)
	{
		if (!condition && !layout_->obstacle) {
			layout_->obstacle = obstacle;
		}
		return !layout_->obstacle;
	}

	std::string Read(Block block)
	{
		std::string bytes;
		Slice got;

		if (Require(block.length > SODE_ROCKSDB_TRAILER && block.length <= kLargestTop,
			    kUnknownFormat)) {
			bytes.resize(block.length);
			Require(file_.Read(block.offset, block.length, &got, bytes.data()).ok() &&
					got.size() == block.length,
				kUnknownFormat);
		}
		return layout_->obstacle ? "" : bytes;
	}

	std::string ReadBlock(Block block)
	{
		std::string bytes = Read(block);

		return Require(bytes.empty() || bytes[bytes.size() - SODE_ROCKSDB_TRAILER] == 0,
			       kCompressedIndex)
			       ? bytes
			       : "";
	}

	/* Returns the metaindex. */
	Block ReadFooter(std::optional<Block> *index)
	{
		uint64_t start = sode_file_size(file_.handle) - kFooterSize;
		std::string footer = Read({start, kFooterSize});
		sode_rocksdb_search parser = Parser(footer);

		if (footer.empty()) {
			return {};
		}
		auto magic = Fixed<uint64_t>(&footer[kFooterSize - 8]);
		auto version = magic == kMagic ? Fixed<uint32_t>(&footer[kFooterSize - 12]) : 0;

		Require((magic == kMagic || magic == kLegacyMagic) && version <= kLatestVersion,
			kUnknownFormat);
		if (version >= kMetaindexOnlyVersion) {
			uint64_t length = Fixed<uint32_t>(&footer[kMetaindexSizeAt]);

			return {start - length - SODE_ROCKSDB_TRAILER,
				length + SODE_ROCKSDB_TRAILER};
		}
		parser.at = magic == kMagic ? 1 : kFooterSize - kLegacyFooterSize;
		Block metaindex = TakeHandle(&parser);

		*index = TakeHandle(&parser);
		return metaindex;
	}

	/* Empty if the block has no such key, or unless `whole`, none that starts so. */
	static Slice Value(const std::string &block, const Slice &key, bool whole = true)
	{
		sode_rocksdb_search search = Parser(block, key);

		if (sode_rocksdb_seek(&search, block.size()) != SODE_ROCKSDB_FOUND ||
		    search.matched != key.size() || (whole && search.len != key.size())) {
			return {};
		}
		return {&block[search.value_at], search.value_len};
	}

	static uint64_t Number(const std::string &block, const Slice &key)
	{
		sode_rocksdb_search parser = Parser(Value(block, key));

		return sode_rocksdb_varint(&parser);
	}

	static Block Handle(const std::string &block, const Slice &key, bool whole = true)
	{
		sode_rocksdb_search parser = Parser(Value(block, key, whole));

		return TakeHandle(&parser);
	}

	const File &file_;
	Layout *layout_;
};

} // namespace

std::optional<Block>
Layout::Find(const std::string &top, const Slice &key) const
{
	sode_rocksdb_search search = Parser(top, key, flags);

	if (sode_rocksdb_seek(&search, top.size()) != SODE_ROCKSDB_FOUND) {
		return std::nullopt;
	}
	sode_rocksdb_follow(&search);
	return Block{search.value_at, sode_rocksdb_block_length(&search)};
}

Layout
Layout::Read(const File &file)
{
	Layout layout;

	LayoutReader(file, &layout).Run();
	return layout;
}

const Layout &
Table::GetLayout(const File &file)
{
	std::call_once(read_, [&] { layout_ = Layout::Read(file); });
	return layout_;
}

} // namespace sode
