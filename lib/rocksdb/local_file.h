/* SPDX-License-Identifier: BSD-3-Clause */

/* RocksDB's own open file of a table, with what a lookup's chain has fetched in front of it. */

#ifndef SODE_ROCKSDB_LOCAL_FILE_H
#define SODE_ROCKSDB_LOCAL_FILE_H

#include <rocksdb/file_system.h>

#include "lib/rocksdb/table.h"

namespace sode
{

std::unique_ptr<rocksdb::FSRandomAccessFile>
NewLocalFile(std::unique_ptr<rocksdb::FSRandomAccessFile> file, std::shared_ptr<Table> table);

} // namespace sode

#endif
