/* SPDX-License-Identifier: BSD-3-Clause */

/* What a database's pushdown has done. docs/rocksdb.md describes each counter. */

#ifndef SODE_ROCKSDB_STATS_H
#define SODE_ROCKSDB_STATS_H

#include <atomic>
#include <cstdint>

#include "lib/rocksdb/reason.h"

namespace sode
{

enum Counter : uint8_t {
	kLookups,
	kChains,
	kRoundTrips,
	kPrefetchedBlocks,
	kServedReads,
	kPlainReads,
	kNoGain,
	kNoProgram,
	kOneRead,
	kComparator,
	kUnknownFormat,
	kCompressedIndex,
	kLargeIndex,
	kLargeKeyOrBlock,
	kTableNotOpen,
	kChainFailed,
	kNotOnDevice,
	kDescriptors,
	kDeviceHops,
	kVouchedOpens,
	kGuardedOpens,
	kCounters,
};

inline constexpr const char *kCounterNames[kCounters] = {
	"lookups",
	"chains",
	"round-trips",
	"prefetched-blocks",
	"served-reads",
	"plain-reads",
	"plain.no-gain",
	"plain.no-program",
	"plain.one-read",
	"fallback.comparator",
	"fallback.unknown-format",
	"fallback.compressed-index",
	"fallback.large-index",
	"fallback.large-key-or-block",
	"fallback.table-not-open",
	"fallback.chain-failed",
	"fallback.not-on-device",
	"fallback.descriptors",
	"device-hops",
	"opens.vouched",
	"opens.guarded",
};

struct Stats {
	void Add(Counter counter, uint64_t count = 1)
	{
		counts[counter].fetch_add(count, std::memory_order_relaxed);
	}

	std::atomic<uint64_t> counts[kCounters] = {};
	Reason reason;
};

} // namespace sode

#endif
