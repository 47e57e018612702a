/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A table in an ordinary directory. RocksDB reads it through a descriptor of its own. Chains get a
 * second one when they first need it, which keeps the blocks allocated even after a deletion.
 *
 * Only a table of a live version is lent, so it is finished. It is vouched for while nothing but
 * its own database has to do with it. Otherwise libsode must guard it.
 */

#ifndef SODE_ROCKSDB_LOCAL_TABLE_H
#define SODE_ROCKSDB_LOCAL_TABLE_H

#include <sys/stat.h>

#include "lib/rocksdb/table.h"

namespace sode
{

/* A file or directory, whatever its names. */
using Inode = std::pair<dev_t, ino_t>;

std::optional<Inode> InodeAt(const std::string &path);

class LocalTable : public Table
{
      public:
	/*
	 * `opened` is of the file that RocksDB has open. `home` is its directory, if the caller
	 * holds the lock there.
	 */
	LocalTable(const std::shared_ptr<Mount> &owner, const std::string &path,
		   const struct stat &opened, bool page_cache, std::optional<Inode> home);
	~LocalTable() override;

	std::shared_ptr<File> Lend(Stats *stats) override;
	bool IsSameFile(const Table &other) const override;

	/* The file is about to be written, linked or moved, so it is vouched for no more. */
	static void Disown(const std::string &path);
	/* The same for all the tables of a directory whose lock is about to be given up. */
	static void DisownAll(Inode home);

      private:
	bool IsSameFile(const struct stat &status) const;
	bool IsOurs() const;
	void Open(Stats *stats);
	void Refuse(Stats *stats, Counter cause, const std::string &text);
	void Disown();
	bool GiveUpDescriptor();

	/* Absolute, since the process may change its directory. */
	const std::string path_;
	const struct stat opened_;
	const std::optional<Inode> home_;

	std::mutex mutex_;
	bool disowned_ = false;
	/* The device has it, as of the last check. If NULL, `refusal_` counts the lookups. */
	std::shared_ptr<File> file_;
	Counter refusal_ = kNotOnDevice;
	uint64_t next_check_ns_ = 0;
	/* The files that were vouched for. A chain may still be reading one that was given up. */
	std::vector<std::weak_ptr<File>> vouched_;
};

} // namespace sode

#endif
