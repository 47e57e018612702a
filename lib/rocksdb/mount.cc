/* SPDX-License-Identifier: BSD-3-Clause */

#include "lib/rocksdb/mount.h"

#include <ctime>
#include <filesystem>
#include <map>

#include "lib/rocksdb/table.h"

#ifndef PROGRAM_PATH
#define PROGRAM_PATH "build/bpf/rocksdb_get.o"
#endif

__asm__(".pushsection .rodata\n.balign 8\nrocksdb_get_start:\n.incbin \"" PROGRAM_PATH "\"\n"
	"rocksdb_get_end:\n.popsection");
extern "C" __attribute__((visibility("hidden"))) const char rocksdb_get_start[], rocksdb_get_end[];

namespace sode
{

IOStatus
Check(int64_t rc, const std::string &path)
{
	if (rc >= 0) {
		return IOStatus::OK();
	}
	if (rc == -ENOENT) {
		return IOStatus::PathNotFound(path, "No such file or directory");
	}
	if (rc != -ENOSPC) {
		return IOStatus::IOError(path, sode_last_error());
	}
	IOStatus status = IOStatus::NoSpace(path, sode_last_error());

	status.SetRetryable(true);
	return status;
}

std::string
NameOf(const std::string &path)
{
	std::string name =
		std::filesystem::path("/" + path + "/").lexically_normal().relative_path();

	return name.substr(0, name.size() - !name.empty());
}

namespace
{

/* Never destroyed, since a static file system can outlive anything. */
struct Mounts {
	std::recursive_mutex mutex;
	std::map<std::string, std::pair<std::unique_ptr<Mount>, size_t>> by_target;
};

Mounts &
AllMounts()
{
	static auto *mounts = new Mounts;

	return *mounts;
}

} // namespace

IOStatus
Mount::Get(const std::string &target, bool read_only, std::shared_ptr<Mount> *result)
{
	std::lock_guard guard(AllMounts().mutex);
	auto &[shared, users] = AllMounts().by_target[target];

	if (shared == nullptr) {
		sode_mount_opts opts = {sizeof(opts), read_only ? SODE_MOUNT_READ_ONLY : 0};
		auto mount = std::make_unique<Mount>();

		if (sode_connect(target.c_str(), nullptr, &mount->conn_) != 0 ||
		    sode_mount(mount->conn_, &opts, &mount->volume) != 0) {
			return IOStatus::IOError(target, sode_last_error());
		}
		mount->read_only = read_only;
		shared = std::move(mount);
	} else if (shared->read_only != read_only) {
		return IOStatus::IOError(target, "this process has it mounted in the other mode");
	}
	users++;
	/* Unmounting under the lock keeps the next mount from meeting this one's lease. */
	result->reset(shared.get(), [target](Mount *) {
		std::lock_guard last_guard(AllMounts().mutex);

		if (--AllMounts().by_target[target].second == 0) {
			AllMounts().by_target.erase(target);
		}
	});
	return IOStatus::OK();
}

Mount::~Mount()
{
	sode_program_free(program_);
	sode_unmount(volume);
	sode_disconnect(conn_);
}

sode_program *
Mount::Program()
{
	std::call_once(loaded_, [this] {
		sode_program_opts opts = {sizeof(opts), nullptr, "rocksdb_get.o"};

		sode_program_load(conn_, rocksdb_get_start, rocksdb_get_end - rocksdb_get_start,
				  &opts, &program_);
	});
	return program_;
}

std::shared_ptr<Table>
Mount::FindTable(const std::string &name)
{
	std::lock_guard guard(mutex_);
	auto found = tables_.find(name);

	return found != tables_.end() ? found->second.lock() : nullptr;
}

std::shared_ptr<Table>
Mount::ShareTable(const std::shared_ptr<Table> &table)
{
	std::lock_guard guard(mutex_);
	std::weak_ptr<Table> &known = tables_[table->name];

	if (std::shared_ptr<Table> open = known.lock()) {
		return open;
	}
	known = table;
	return table;
}

void
Mount::Forget(const std::string &name)
{
	std::lock_guard guard(mutex_);

	/* A directory's files go with it. */
	if (name.empty() || name.back() == '/') {
		for (auto table = tables_.begin(); table != tables_.end();) {
			table = table->first.rfind(name, 0) == 0 ? tables_.erase(table) : ++table;
		}
	}
	tables_.erase(name);
	times_.erase(name);
}

bool
Mount::Lock(const std::string &name)
{
	std::lock_guard guard(mutex_);

	return locks_.insert(name).second;
}

void
Mount::Unlock(const std::string &name)
{
	std::lock_guard guard(mutex_);

	locks_.erase(name);
}

uint64_t
Mount::TimeOf(const std::string &name)
{
	std::lock_guard guard(mutex_);

	return times_.try_emplace(name, time(nullptr)).first->second;
}

IOStatus
File::Open(const std::shared_ptr<Mount> &owner, const std::string &path, uint32_t flags)
{
	mount = owner;
	name = NameOf(path);
	return Check(sode_open(mount->volume, name.c_str(), flags, &handle), path);
}

void
File::Close()
{
	sode_close(handle);
	handle = nullptr;
}

IOStatus
File::Read(uint64_t offset, size_t len, rocksdb::Slice *result, char *scratch) const
{
	ssize_t got = sode_pread(handle, scratch, len, offset);

	*result = rocksdb::Slice(scratch, got > 0 ? got : 0);
	return Check(got, name);
}

IOStatus
File::Write(uint64_t offset, const rocksdb::Slice &data) const
{
	return Check(sode_pwrite(handle, data.data(), data.size(), offset), name);
}

} // namespace sode
