/* SPDX-License-Identifier: BSD-3-Clause */

/* `driver SCENARIO URI [ARG]...` runs one scenario, and aborts if it fails. */

#ifndef SODE_TEST_ROCKSDB_DRIVER_H
#define SODE_TEST_ROCKSDB_DRIVER_H

#include <cstdio>
#include <cstdlib>

#include "sode/rocksdb.h"

#define CHECK(condition) Check((condition), #condition, __FILE__, __LINE__)

using Args = std::vector<std::string>;
using Db = std::unique_ptr<rocksdb::DB>;

inline void
Check(bool holds, const std::string &what, const char *file, int line)
{
	if (!holds) {
		fprintf(stderr, "%s:%d: %s\n", file, line, what.c_str());
		abort();
	}
}

inline void
Check(const rocksdb::Status &status, const char *what, const char *file, int line)
{
	Check(status.ok(), what + (": " + status.ToString()), file, line);
}

/* Small tables and a cache too small to matter, changed by RocksDB's own option string. */
rocksdb::Options SmallOptions(const std::string &changes = "");
Db Open(const std::string &uri, const std::string &name, const std::string &changes = "");
Db OpenLocal(const rocksdb::Options &options, const std::string &path, bool read_only = false);
std::string Key(uint64_t number);
/* The value, or the status in brackets. */
std::string Fetch(rocksdb::DB *db, const std::string &key, const rocksdb::ReadOptions &options = {},
		  rocksdb::ColumnFamilyHandle *family = nullptr);
uint64_t Count(rocksdb::DB *db, const std::string &counter);
std::string Value(uint64_t number);
std::unique_ptr<rocksdb::Env> EnvOf(const std::string &uri);
/* One table, of every `stride`th key below 1,000. */
void AddTable(rocksdb::DB *db, uint64_t stride);

/* Its arguments are a local directory, options, a key's padding and a value's most bytes. */
void Agree(const std::string &uri, const Args &args);
void PowerWrite(const std::string &uri, const Args &args);
void PowerCheck(const std::string &uri, const Args &args);

/* With `files`, in the current directory. */
void Truncated(const std::string &uri, const Args &args);
void Churn(const std::string &uri, const Args &args);
void Descriptors(const std::string &uri, const Args &args);
void Passes(const std::string &uri, const Args &args);
void Warming(const std::string &uri, const Args &args);
void Refusals(const std::string &uri, const Args &args);

#endif
