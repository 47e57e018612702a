/* SPDX-License-Identifier: BSD-3-Clause */

/* Why a database in an ordinary directory last had to do without the device. */

#ifndef SODE_ROCKSDB_REASON_H
#define SODE_ROCKSDB_REASON_H

#include <err.h>
#include <rocksdb/env.h>

#include <mutex>

#include "lib/util/monotonic.h"

namespace sode
{

class Reason
{
      public:
	/* Each table may repeat it, so the LOG gets a line a minute, and standard error just one.
	 */
	void Tell(const std::string &text)
	{
		constexpr uint64_t kQuietNs = 60'000'000'000;
		uint64_t now = sode_monotonic_ns();
		std::lock_guard guard(mutex_);

		if (to_stderr && text_.empty()) {
			warnx("sode: reading without pushdown: %s", text.c_str());
		}
		if (text != logged_ && now >= quiet_until_ns_) {
			rocksdb::Warn(log, "sode: reading without pushdown: %s", text.c_str());
			rocksdb::LogFlush(log);
			logged_ = text;
			quiet_until_ns_ = now + kQuietNs;
		}
		text_ = text;
	}

	std::string Get()
	{
		std::lock_guard guard(mutex_);

		return text_;
	}

	/* Set before any lookup. A read-only database may have no LOG. */
	std::shared_ptr<rocksdb::Logger> log;
	bool to_stderr = false;

      private:
	std::mutex mutex_;
	std::string text_;
	std::string logged_;
	uint64_t quiet_until_ns_ = 0;
};

} // namespace sode

#endif
