/* SPDX-License-Identifier: BSD-3-Clause */

/* The RocksDB plug-in's reader of tables, and rocksdb_get.o. An input is a key, and then a table.
 */

#include <rocksdb/filter_policy.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>

#include "lib/rocksdb/table.h"
#include "test/fuzz/store.h"

extern "C" int rocksdb_get(bpf_sode *ctx);

namespace
{

struct Query {
	uint8_t key_len;
	char key[15];
};

/* The scratch. The key is looked for in the table twice over, as if there were two. */
struct Scratch {
	sode_rocksdb_get get;
	sode_rocksdb_step steps[2];
	Query query;
};

fuzz_input g_table;

void
Seed(rocksdb::BlockBasedTableOptions::IndexType type, uint32_t version, bool hashed)
{
	std::unique_ptr<rocksdb::Env> env(rocksdb::NewMemEnv(rocksdb::Env::Default()));
	rocksdb::BlockBasedTableOptions table;
	const Query query = {7, "key1017"};
	rocksdb::Options options;
	std::string bytes;

	table.index_type = type;
	table.format_version = version;
	table.block_size = table.metadata_block_size = 64;
	table.block_restart_interval = table.index_block_restart_interval = 2;
	table.partition_filters = type == table.kTwoLevelIndexSearch;
	table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(4));
	table.data_block_index_type =
		hashed ? table.kDataBlockBinaryAndHash : table.kDataBlockBinarySearch;
	options.env = env.get();
	options.compression = rocksdb::kNoCompression;
	options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
	rocksdb::SstFileWriter writer(rocksdb::EnvOptions(), options);

	FUZZ_CHECK(writer.Open("/table").ok());
	for (int i = 1000; i < 1030; i++) {
		FUZZ_CHECK(writer.Put("key" + std::to_string(i), "v").ok());
	}
	FUZZ_CHECK(writer.Finish().ok());
	FUZZ_CHECK(rocksdb::ReadFileToString(env.get(), "/table", &bytes).ok());
	fuzz_seed(&query, sizeof(query), bytes.data(), bytes.size());
}

} // namespace

/* These three stand in for the volume. */
uint64_t
sode_file_size(sode_file *file)
{
	return g_table.left;
}

void
sode::File::Close()
{
}

rocksdb::IOStatus
sode::File::Read(uint64_t offset, size_t len, rocksdb::Slice *result, char *scratch) const
{
	offset = std::min<uint64_t>(offset, g_table.left);
	*result = {scratch, std::min<size_t>(len, g_table.left - offset)};
	memcpy(scratch, g_table.next + offset, result->size());
	return rocksdb::IOStatus::OK();
}

void
fuzz_start(void)
{
	using Options = rocksdb::BlockBasedTableOptions;

	Seed(Options::kBinarySearch, 5, true);
	Seed(Options::kBinarySearchWithFirstKey, 5, false);
	Seed(Options::kTwoLevelIndexSearch, 2, false);
	Seed(Options::kTwoLevelIndexSearch, 5, false);
}

bool
fuzz_one(fuzz_input input)
{
	static store_program program = {"bpf/rocksdb_get.o", rocksdb_get, nullptr};
	Scratch scratch = {};
	sode::File file;

	fuzz_take(&input, &scratch.query, sizeof(scratch.query));
	g_table = input;
	const sode::Layout layout = sode::Layout::Read(file);
	rocksdb::Slice key(scratch.query.key, scratch.query.key_len % sizeof(scratch.query));

	if (layout.obstacle) {
		return false;
	}
	layout.Find(layout.filter, key);
	std::optional<sode::Block> block = layout.Find(layout.index, key);

	if (!block) {
		return false;
	}
	/* A read of no bytes would stand for another length. */
	FUZZ_CHECK(block->length >= SODE_ROCKSDB_TRAILER && block->length <= UINT32_MAX);
	scratch.get.count = 2;
	scratch.get.room = SODE_MAX_TRAIL / 4;
	for (sode_rocksdb_step &step : scratch.steps) {
		step.offset = block->offset;
		step.length = block->length;
		step.key_at = offsetof(Scratch, query.key);
		step.key_len = key.size();
		step.next_key = scratch.get.count;
		step.kind = layout.partitioned ? SODE_ROCKSDB_INDEX : SODE_ROCKSDB_DATA;
		step.flags = layout.partitioned ? layout.flags : SODE_ROCKSDB_INTERNAL_KEYS;
	}
	store_request request = {input, block->offset, scratch.steps[0].length,
				 0,	&scratch,      sizeof(scratch)};

	return store_run(&program, &request);
}
