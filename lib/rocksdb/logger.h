/* SPDX-License-Identifier: BSD-3-Clause */

/* The LOG file. RocksDB's own logger for a FileSystem can abort once a write to it has failed. */

#ifndef SODE_ROCKSDB_LOGGER_H
#define SODE_ROCKSDB_LOGGER_H

#include <rocksdb/env.h>
#include <sys/time.h>
#include <unistd.h>

#include "lib/rocksdb/file.h"

namespace sode
{

class Logger : public rocksdb::Logger
{
      public:
	using rocksdb::Logger::Logv;

	/* A line that cannot be written is dropped. */
	__attribute__((format(printf, 2, 0))) void Logv(const char *format, va_list args) override
	{
		char *text, stamp[32], prefix[64];
		timeval now = {};
		tm local = {};

		if (vasprintf(&text, format, args) < 0) {
			return;
		}
		gettimeofday(&now, nullptr);
		strftime(stamp, sizeof(stamp), "%Y/%m/%d-%H:%M:%S",
			 localtime_r(&now.tv_sec, &local));
		snprintf(prefix, sizeof(prefix), "%s.%06ld %d ", stamp, now.tv_usec, gettid());
		std::string line = std::string(prefix) + text;
		std::lock_guard guard(mutex_);

		free(text);
		file.Write(GetLogFileSize(), line.ends_with('\n') ? line : line + '\n')
			.PermitUncheckedError();
	}

	size_t GetLogFileSize() const override
	{
		return sode_file_size(file.handle);
	}

	File file;

      protected:
	rocksdb::Status CloseImpl() override
	{
		file.Sync().PermitUncheckedError();
		return rocksdb::Status::OK();
	}

      private:
	std::mutex mutex_;
};

} // namespace sode

#endif
