/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Learns whether chains make lookups quicker, by timing one of each kind now and then. The two are
 * neighbours, so they meet the same cache, link and load. Threads share it: a race loses a sample.
 */

#ifndef SODE_ROCKSDB_GOVERNOR_H
#define SODE_ROCKSDB_GOVERNOR_H

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace sode
{

class Governor
{
      public:
	struct Choice {
		bool chain;
		bool timed;
	};

	Choice Choose()
	{
		uint64_t turn = turns_.fetch_add(1, std::memory_order_relaxed);

		if (turn < kLearningTurns || turn % kPeriod < 2) {
			return {turn % 2 == 0, true};
		}
		return {means_[true] < means_[false], false};
	}

	void Learn(bool chain, uint64_t ns)
	{
		uint64_t mean = means_[chain],
			 weight = std::min<uint64_t>(++samples_[chain], kMemory);

		/* A stall must not carry the mean off, nor the first chain's loading of its
		 * program. */
		means_[chain] =
			weight <= 2 ? ns : (mean * (weight - 1) + std::min(ns, mean * 4)) / weight;
	}

      private:
	static constexpr uint64_t kLearningTurns = 128;
	static constexpr uint64_t kPeriod = 64;
	static constexpr uint64_t kMemory = 32;

	std::atomic<uint64_t> turns_ = 0;
	/* For plain reads, and for chains. */
	std::atomic<uint64_t> samples_[2] = {};
	std::atomic<uint64_t> means_[2] = {};
};

} // namespace sode

#endif
