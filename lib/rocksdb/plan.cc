/* SPDX-License-Identifier: BSD-3-Clause */

#include "lib/rocksdb/plan.h"

#include <algorithm>

namespace sode
{
namespace
{

/* Steps and keys together then fit in the scratch. */
constexpr size_t kMostSteps = 1000;
constexpr size_t kMostKeyBytes = 32 << 10;
constexpr size_t kUsualRuns = 8;
constexpr uint64_t kLargestBlock = SODE_MAX_TRAIL / 2;
/* A data block is seldom longer than its table's mean by more than one part in this. */
constexpr uint64_t kBlockSpread = 16;
/* A block's search spends some fuel on each byte. */
constexpr uint32_t kFuel = 1U << 24;
/* On ordinary files, after which the kernel is asked instead. */
constexpr uint32_t kTimeoutMs = 2000;

} // namespace

Plan::Plan(Mount *mount, Stats *stats) : mount_(mount), stats_(stats)
{
	tables.reserve(kUsualRuns);
	steps_.reserve(kUsualRuns);
}

bool
Plan::AddStep(const Source &source, sode_rocksdb_kind kind, Block block)
{
	size_t file = std::find(tables.begin(), tables.end(), source.table) - tables.begin();
	sode_rocksdb_step step = {};

	if (block.length > kLargestBlock) {
		stats_->Add(kLargeKeyOrBlock);
		return false;
	}
	if (file == SODE_MAX_FILES || steps_.size() == kMostSteps) {
		return false;
	}
	if (file == tables.size()) {
		tables.push_back(source.table);
		files_[file] = source.file;
	}
	step.offset = block.offset;
	step.length = block.length;
	step.file = file;
	step.kind = kind;
	step.flags = kind == SODE_ROCKSDB_DATA ? SODE_ROCKSDB_INTERNAL_KEYS : source.layout->flags;
	steps_.push_back(step);
	trail_hint_ += SODE_TRAIL_ENTRY_SIZE(block.length);
	if (kind == SODE_ROCKSDB_INDEX) {
		uint64_t mean = source.layout->data_length;

		trail_hint_ += SODE_TRAIL_ENTRY_SIZE(mean + mean / kBlockSpread);
	}
	return true;
}

/* Returns false, with the cause counted, unless a chain can go through the table. */
bool
Plan::Borrow(const std::string &name, Source *source)
{
	if ((source->table = mount_->FindTable(name)) == nullptr) {
		met_closed_table = true;
		stats_->Add(kTableNotOpen);
		return false;
	}
	if ((source->file = source->table->Lend(stats_)) == nullptr) {
		return false;
	}
	source->layout = &source->table->GetLayout(*source->file);
	if (std::optional<Counter> obstacle = source->layout->obstacle) {
		stats_->Add(*obstacle);
		return false;
	}
	return true;
}

/* Returns whether the key's plan can go on past this table. */
bool
Plan::AddTable(const std::string &name, const rocksdb::Slice &key, bool last, const Block *asked)
{
	Source source = {};

	if (!Borrow(name, &source)) {
		return false;
	}
	const Layout &layout = *source.layout;

	if (asked != nullptr && asked->offset + asked->length <= layout.data_end) {
		return AddStep(source, SODE_ROCKSDB_DATA, *asked);
	}
	std::optional<Block> filter = layout.Find(layout.filter, key);
	std::optional<Block> block = layout.Find(layout.index, key);

	if (filter && (asked == nullptr || asked->offset == filter->offset)) {
		/* A chain cannot test a filter. Most keys are in the last table, so others say no.
		 */
		if (!AddStep(source, SODE_ROCKSDB_FILTER, *filter) || !last) {
			return !last;
		}
	} else if (asked != nullptr && (!block || asked->offset != block->offset)) {
		return false;
	}
	return !block ||
	       AddStep(source, layout.partitioned ? SODE_ROCKSDB_INDEX : SODE_ROCKSDB_DATA, *block);
}

bool
Plan::AddKey(const rocksdb::Slice &key, const Runs &runs, size_t first_run, const Block *asked)
{
	size_t first_step = steps_.size(), end_run = runs.spans.size();

	if (key.size() > kMostKeyBytes) {
		stats_->Add(kLargeKeyOrBlock);
		return true;
	}
	if (keys_.size() + key.size() > kMostKeyBytes || first_step == kMostSteps ||
	    tables.size() == SODE_MAX_FILES) {
		return false;
	}
	while (end_run > first_run && runs.Find(end_run - 1, key) == nullptr) {
		end_run--;
	}
	for (size_t run = first_run; run < end_run; run++) {
		const std::string *name = runs.Find(run, key);

		if (name != nullptr &&
		    !AddTable(*name, key, run + 1 == end_run, run == first_run ? asked : nullptr)) {
			break;
		}
	}
	for (size_t i = first_step; i < steps_.size(); i++) {
		steps_[i].key_at = keys_.size();
		steps_[i].key_len = key.size();
		steps_[i].next_key = steps_.size();
	}
	keys_.append(key.data(), key.size());
	return true;
}

bool
Plan::SavesATrip() const
{
	return steps_.size() > 1 || (steps_.size() == 1 && steps_[0].kind == SODE_ROCKSDB_INDEX);
}

uint32_t
Plan::Run(void *trail, size_t *steps_taken)
{
	size_t steps_len = steps_.size() * sizeof(steps_[0]);
	sode_rocksdb_get get = {};
	sode_file *files[SODE_MAX_FILES];
	sode_request request = {};
	std::string input;

	get.count = steps_.size();
	get.room = SODE_MAX_TRAIL - SODE_TRAIL_ENTRY_SIZE(steps_[0].length);
	for (sode_rocksdb_step &step : steps_) {
		step.key_at += sizeof(get) + steps_len;
	}
	input.reserve(sizeof(get) + steps_len + keys_.size());
	input.append(reinterpret_cast<const char *>(&get), sizeof(get))
		.append(reinterpret_cast<const char *>(steps_.data()), steps_len)
		.append(keys_);
	for (size_t i = 0; i < tables.size(); i++) {
		files[i] = files_[i]->handle;
	}
	request.size = sizeof(request);
	request.program = sode_loader_peek(mount_->loader);
	request.files = files;
	request.file_count = tables.size();
	request.offset = steps_[0].offset;
	request.length = steps_[0].length;
	request.input = input.data();
	request.input_len = input.size();
	request.result = &get;
	request.result_len = sizeof(get);
	request.fuel = kFuel;
	request.timeout_ms = mount_->store->volume == nullptr ? kTimeoutMs : 0;
	request.trail = trail;
	request.trail_size = SODE_MAX_TRAIL;
	request.trail_hint = trail_hint_;

	stats_->Add(kChains);
	int rc = sode_run(&request);

	if (rc == -ETIMEDOUT && mount_->store->volume == nullptr) {
		stats_->reason.Tell(std::string("the target is slow or has hung: ") +
				    sode_last_error());
		mount_->ShunDevice();
	}
	if (rc != 0 || std::any_of(files_, files_ + tables.size(),
				   [](const auto &file) { return file->recalled.load(); })) {
		stats_->Add(kChainFailed);
		*steps_taken = steps_.size();
		return 0;
	}
	stats_->Add(kRoundTrips, request.round_trips);
	stats_->Add(kDeviceHops, request.device_hops);
	stats_->Add(kCompressedIndex, get.outcomes >> SODE_ROCKSDB_COMPRESSED & 1);
	stats_->Add(kUnknownFormat, get.outcomes >> SODE_ROCKSDB_MALFORMED & 1);
	*steps_taken = get.at;
	return request.trail_len;
}

} // namespace sode
