/* SPDX-License-Identifier: BSD-3-Clause */

#include "lib/rocksdb/lookup.h"

#include <rocksdb/comparator.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "lib/util/monotonic.h"

namespace sode
{
namespace
{

constexpr size_t kTrailBytes = 1 << 20;
/* More would seldom fit in a trail. */
constexpr size_t kKeysInAChain = 64;
/* A read that took longer has missed the page cache, or its thread has lost the CPU. */
constexpr uint64_t kMissNs = 10000;
/* The first cause is told from the second by so many of them among a thread's recent reads. */
constexpr int kMisses = 4;
constexpr uint32_t kRecentReads = 0xffff;

thread_local Lookup *t_lookup;
/* A bit for each read, the latest lowest. */
thread_local uint32_t t_misses;
thread_local std::unique_ptr<uint64_t[]> t_trails;

bool
IsBytewise(rocksdb::ColumnFamilyHandle *family)
{
	return strcmp(family->GetComparator()->Name(), rocksdb::BytewiseComparator()->Name()) == 0;
}

} // namespace

Family &
Pushdown::GetFamily(rocksdb::ColumnFamilyHandle *handle)
{
	std::lock_guard guard(mutex);

	return families[handle->GetID()];
}

/* One inside another, as from a merge operator, leaves the outer one in charge. */
Lookup::Lookup(Pushdown *pushdown, rocksdb::ColumnFamilyHandle *const *families, bool one_family,
	       const rocksdb::Slice *keys, size_t count)
    : pushdown_(pushdown), families_(families), one_family_(one_family), keys_(keys), count_(count),
      mode_(pushdown->mode)
{
	if (t_lookup == nullptr && count > 0) {
		t_lookup = this;
	}
}

Lookup::~Lookup()
{
	if (t_lookup == this) {
		t_lookup = nullptr;
	}
	/* For the next lookup. So one that meets only known tables pays nothing for it. */
	for (size_t i = 0; outdated_ && i < (one_family_ ? 1 : count_); i++) {
		if (i == 0 || families_[i] != families_[i - 1]) {
			pushdown_->GetFamily(families_[i]).Refresh(pushdown_->db, families_[i]);
		}
	}
	if (governor_ != nullptr) {
		sode_governor_learn(governor_, choice_, pushdown_->mount->loader, count_,
				    wants_program_ ? reads_ : 0);
	}
}

rocksdb::ColumnFamilyHandle *
Lookup::FamilyOf(size_t key) const
{
	return families_[one_family_ ? 0 : key];
}

void
Lookup::Begin()
{
	pushdown_->stats.Add(kLookups);
	if (pushdown_->mount->HasNoDevice()) {
		pushdown_->stats.Add(kNotOnDevice, mode_ != SODE_PUSHDOWN_OFF);
		return;
	}
	governor_ = &pushdown_->GetFamily(FamilyOf(0)).governors[count_ > 1];
	choice_ = sode_governor_choose(governor_, mode_, pushdown_->mount->loader);
	chain_ = choice_.verdict == SODE_VERDICT_CHAIN;
	if (!chain_ && choice_.verdict != SODE_VERDICT_OFF) {
		pushdown_->stats.Add(choice_.verdict == SODE_VERDICT_NO_GAIN ? kNoGain
									     : kNoProgram);
	}
	if (chain_ && count_ > 1) {
		waiting_.resize(count_);
		std::iota(waiting_.begin(), waiting_.end(), 0);
		std::sort(waiting_.begin(), waiting_.end(),
			  [this](size_t a, size_t b) { return keys_[a].compare(keys_[b]) < 0; });
	}
}

/* A proof takes seconds of CPU, which are wasted if the page cache or the host serves all reads. */
void
Lookup::Weigh(Table &table)
{
	bool waits = !table.buffered || std::popcount(t_misses & kRecentReads) >= kMisses;

	wants_program_ = waits && reads_ > 1 && table.Lend(&pushdown_->stats) != nullptr;
	read_ns_ = table.buffered ? sode_monotonic_ns() : 0;
}

void
Lookup::EndReads()
{
	if (t_lookup != nullptr && t_lookup->read_ns_ != 0) {
		uint64_t ns = sode_monotonic_ns() - std::exchange(t_lookup->read_ns_, 0);

		t_misses = t_misses << 1 | (ns > kMissNs);
	}
}

bool
Lookup::Copy(const Table &table, Block block, char *scratch) const
{
	for (const auto &[owner, entry] : blocks_) {
		if (owner == &table && entry->offset == block.offset &&
		    entry->length == block.length) {
			memcpy(scratch, entry + 1, block.length);
			return true;
		}
	}
	return false;
}

/* Returns how many of the plan's steps need no further chain. */
size_t
Lookup::Run(Plan *plan)
{
	size_t steps_taken = plan->StepCount();

	outdated_ |= plan->met_closed_table;
	if (!plan->SavesATrip()) {
		pushdown_->stats.Add(kOneRead, steps_taken);
		return steps_taken;
	}
	if (t_trails == nullptr) {
		/* Not make_unique(), which would touch it all. */
		t_trails.reset(new uint64_t[kTrailBytes / sizeof(uint64_t)]);
	}
	char *trail = reinterpret_cast<char *>(t_trails.get()) + trail_used_;
	uint32_t len = plan->Run(trail, &steps_taken);
	size_t had = blocks_.size();

	chain_ = chain_ && (len > 0 || !pushdown_->mount->HasNoDevice());
	blocks_.reserve(had + 2 * plan->StepCount());
	for (uint32_t at = 0; at < len;) {
		const auto *entry = reinterpret_cast<const sode_trail_entry *>(trail + at);

		blocks_.push_back({plan->tables[entry->file].get(), entry});
		at += SODE_TRAIL_ENTRY_SIZE(entry->length);
	}
	pushdown_->stats.Add(kPrefetchedBlocks, blocks_.size() - had);
	tables_.insert(tables_.end(), std::make_move_iterator(plan->tables.begin()),
		       std::make_move_iterator(plan->tables.end()));
	trail_used_ += len;
	return steps_taken;
}

void
Lookup::PrefetchOne(const Table &table, Block block)
{
	if (!IsBytewise(FamilyOf(0))) {
		pushdown_->stats.Add(kComparator);
		chain_ = false;
		return;
	}
	auto runs = pushdown_->GetFamily(FamilyOf(0)).GetRuns();
	auto run = runs->run_of.find(table.name);

	outdated_ |= run == runs->run_of.end();
	if (run != runs->run_of.end() && run->second >= next_run_) {
		const std::string *name = runs->Find(run->second, keys_[0]);
		Plan plan(pushdown_->mount.get(), &pushdown_->stats);

		if (name != nullptr && *name == table.name) {
			plan.AddKey(keys_[0], *runs, run->second, &block);
			Run(&plan);
		}
		next_run_ = run->second + 1;
	}
}

/* RocksDB takes its keys through one run after another, so none needs an earlier run than this. */
void
Lookup::PrefetchMany(const Table &table)
{
	Plan plan(pushdown_->mount.get(), &pushdown_->stats);
	rocksdb::ColumnFamilyHandle *family = nullptr;
	std::shared_ptr<const Runs> runs;
	/* For each key in the plan: its place in `waiting_`, and the end of its steps. */
	std::vector<std::pair<size_t, size_t>> planned;

	for (size_t i = 0; i < waiting_.size() && planned.size() < kKeysInAChain; i++) {
		if (family != FamilyOf(waiting_[i])) {
			family = FamilyOf(waiting_[i]);
			runs = pushdown_->GetFamily(family).GetRuns();
		}
		auto run = runs->run_of.find(table.name);

		if (run == runs->run_of.end()) {
			outdated_ = true;
			continue;
		}
		if (!IsBytewise(family)) {
			pushdown_->stats.Add(kComparator);
		} else if (!plan.AddKey(keys_[waiting_[i]], *runs, run->second, nullptr)) {
			break;
		}
		planned.emplace_back(i, plan.StepCount());
	}
	size_t steps_taken = Run(&plan);

	/* The first key goes even if its blocks did not fit, so that this ends. */
	for (size_t i = planned.size(); i-- > 0;) {
		if (planned[i].second <= steps_taken || i == 0) {
			waiting_.erase(waiting_.begin() + planned[i].first);
		}
	}
}

sode_pushdown
Lookup::Mode()
{
	return t_lookup != nullptr ? t_lookup->mode_ : SODE_PUSHDOWN_OFF;
}

bool
Lookup::Serve(Table &table, Block block, char *scratch)
{
	Lookup *self = t_lookup;

	if (self == nullptr) {
		return false;
	}
	if (self->reads_++ == 0) {
		self->Begin();
	}
	if (self->choice_.verdict == SODE_VERDICT_NO_PROGRAM && !self->wants_program_) {
		self->Weigh(table);
	}
	bool served = self->Copy(table, block, scratch);

	if (!served && self->chain_ && self->trail_used_ + SODE_MAX_TRAIL <= kTrailBytes &&
	    table.mount.get() == self->pushdown_->mount.get()) {
		if (self->count_ == 1) {
			self->PrefetchOne(table, block);
		} else {
			self->PrefetchMany(table);
		}
		served = self->Copy(table, block, scratch);
	}
	self->pushdown_->stats.Add(served ? kServedReads : kPlainReads);
	return served;
}

} // namespace sode
