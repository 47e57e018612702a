/* SPDX-License-Identifier: BSD-3-Clause */

#include "lib/rocksdb/file.h"

#include <filesystem>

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

IOStatus
File::Open(const std::shared_ptr<Mount> &owner, const std::string &path, uint32_t flags)
{
	mount = owner;
	name = NameOf(path);
	return Check(sode_open(mount->store->volume, name.c_str(), flags, &handle), path);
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
