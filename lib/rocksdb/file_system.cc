/* SPDX-License-Identifier: BSD-3-Clause */

#include "lib/rocksdb/file_system.h"

#include <set>

#include "lib/rocksdb/logger.h"

/* NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): it misreads IOStatus's assignment. */
namespace sode
{
namespace
{

std::string
PrefixOf(const std::string &path)
{
	std::string name = NameOf(path);

	return name.empty() ? name : name + "/";
}

/* Calls `stop` with each name that has the prefix, until it returns true. */
template <typename Stop>
IOStatus
List(const Mount &mount, const std::string &prefix, Stop stop)
{
	auto call = [](const char *name, uint64_t, void *arg) -> int {
		return (*static_cast<Stop *>(arg))(name);
	};

	return Check(sode_list_prefix(mount.store->volume, prefix.c_str(), call, &stop), prefix);
}

bool
HasDirectory(const Mount &mount, const std::string &path)
{
	std::string prefix = PrefixOf(path);
	bool found = prefix.empty();

	return List(mount, prefix, [&](std::string_view) { return found = true; }).ok() && found;
}

template <typename Kind, typename Base>
IOStatus
OpenAs(const std::shared_ptr<Mount> &mount, const std::string &path, uint32_t flags,
       std::unique_ptr<Base> *result)
{
	auto opened = std::make_unique<Kind>();
	IOStatus status = opened->file.Open(mount, path, flags);

	*result = status.ok() ? std::move(opened) : nullptr;
	return status;
}

} // namespace

IOStatus
FileSystem::NewSequentialFile(const std::string &path, const FileOptions &,
			      std::unique_ptr<rocksdb::FSSequentialFile> *result, IODebugContext *)
{
	return OpenAs<SequentialFile>(mount, path, 0, result);
}

IOStatus
FileSystem::NewRandomAccessFile(const std::string &path, const FileOptions &options,
				std::unique_ptr<rocksdb::FSRandomAccessFile> *result,
				IODebugContext *)
{
	auto table = std::make_shared<VolumeTable>(mount, path);

	if (options.use_mmap_reads) {
		return IOStatus::NotSupported(path,
					      "a volume cannot be mapped: unset allow_mmap_reads");
	}
	std::lock_guard guard(mount->naming);
	IOStatus status = table->file->Open(mount, path, 0);

	if (status.ok()) {
		*result = std::make_unique<RandomAccessFile>(mount->ShareTable(table));
	}
	return status;
}

IOStatus
FileSystem::NewWritableFile(const std::string &path, const FileOptions &,
			    std::unique_ptr<rocksdb::FSWritableFile> *result, IODebugContext *)
{
	mount->Forget(NameOf(path));
	return OpenAs<WritableFile>(mount, path, SODE_OPEN_CREATE | SODE_OPEN_TRUNCATE, result);
}

IOStatus
FileSystem::ReopenWritableFile(const std::string &path, const FileOptions &,
			       std::unique_ptr<rocksdb::FSWritableFile> *result, IODebugContext *)
{
	std::unique_ptr<WritableFile> file;
	IOStatus status = OpenAs<WritableFile>(mount, path, SODE_OPEN_CREATE, &file);

	if (status.ok()) {
		file->size = sode_file_size(file->file.handle);
		*result = std::move(file);
	}
	return status;
}

IOStatus
FileSystem::NewRandomRWFile(const std::string &path, const FileOptions &,
			    std::unique_ptr<rocksdb::FSRandomRWFile> *result, IODebugContext *)
{
	return OpenAs<RandomRWFile>(mount, path, 0, result);
}

IOStatus
FileSystem::NewLogger(const std::string &path, const IOOptions &,
		      std::shared_ptr<rocksdb::Logger> *result, IODebugContext *)
{
	std::unique_ptr<Logger> logger;
	IOStatus status =
		OpenAs<Logger>(mount, path, SODE_OPEN_CREATE | SODE_OPEN_TRUNCATE, &logger);

	*result = std::move(logger);
	return status;
}

IOStatus
FileSystem::NewDirectory(const std::string &path, const IOOptions &,
			 std::unique_ptr<rocksdb::FSDirectory> *result, IODebugContext *)
{
	if (!HasDirectory(*mount, path)) {
		return Check(-ENOENT, path);
	}
	*result = std::make_unique<Directory>();
	return IOStatus::OK();
}

IOStatus
FileSystem::FileExists(const std::string &path, const IOOptions &options, IODebugContext *debug)
{
	bool is_directory;
	IOStatus status = IsDirectory(path, options, &is_directory, debug);

	return status.IsPathNotFound() ? IOStatus::NotFound() : status;
}

IOStatus
FileSystem::IsDirectory(const std::string &path, const IOOptions &, bool *is_directory,
			IODebugContext *)
{
	bool found = HasDirectory(*mount, path);

	if (is_directory != nullptr) {
		*is_directory = found;
	}
	return found ? IOStatus::OK() : File().Open(mount, path, 0);
}

IOStatus
FileSystem::GetChildren(const std::string &path, const IOOptions &,
			std::vector<std::string> *children, IODebugContext *)
{
	std::string prefix = PrefixOf(path);
	std::set<std::string> parts;
	IOStatus status = List(*mount, prefix, [&](std::string_view name) {
		name.remove_prefix(prefix.size());
		parts.emplace(name.substr(0, name.find('/')));
		return false;
	});

	if (status.ok() && parts.empty() && !prefix.empty()) {
		status = IOStatus::NotFound();
	}
	parts.erase("");
	children->assign(parts.begin(), parts.end());
	return status;
}

IOStatus
FileSystem::DeleteFile(const std::string &path, const IOOptions &, IODebugContext *)
{
	std::string name = NameOf(path);
	std::lock_guard guard(mount->naming);

	mount->Forget(name);
	return Check(sode_delete(mount->store->volume, name.c_str()), path);
}

IOStatus
FileSystem::Truncate(const std::string &path, size_t size, const IOOptions &, IODebugContext *)
{
	File file;
	IOStatus status = file.Open(mount, path, 0);

	return status.ok() ? Check(sode_truncate(file.handle, size), path) : status;
}

IOStatus
FileSystem::CreateDir(const std::string &path, const IOOptions &options, IODebugContext *debug)
{
	return HasDirectory(*mount, path) ? IOStatus::IOError(path, "File exists")
					  : CreateDirIfMissing(path, options, debug);
}

IOStatus
FileSystem::CreateDirIfMissing(const std::string &path, const IOOptions &, IODebugContext *)
{
	sode_file *marker = nullptr;

	if (NameOf(path).empty() || (mount->store->read_only && HasDirectory(*mount, path))) {
		return IOStatus::OK();
	}
	if (File().Open(mount, path, 0).ok()) {
		return IOStatus::IOError(path, "exists but is not a directory");
	}
	IOStatus status = Check(
		sode_open(mount->store->volume, PrefixOf(path).c_str(), SODE_OPEN_CREATE, &marker),
		path);

	sode_close(marker);
	return status;
}

IOStatus
FileSystem::DeleteDir(const std::string &path, const IOOptions &, IODebugContext *)
{
	std::string prefix = PrefixOf(path);
	bool occupied = false;
	IOStatus status = List(*mount, prefix,
			       [&](std::string_view name) { return occupied = name != prefix; });

	if (occupied) {
		return IOStatus::IOError(path, "Directory not empty");
	}
	return status.ok() ? Check(sode_delete(mount->store->volume, prefix.c_str()), path)
			   : status;
}

IOStatus
FileSystem::GetFileSize(const std::string &path, const IOOptions &, uint64_t *size,
			IODebugContext *)
{
	File file;
	IOStatus status = file.Open(mount, path, 0);

	*size = status.ok() ? sode_file_size(file.handle) : 0;
	return status.IsPathNotFound() && HasDirectory(*mount, path) ? IOStatus::OK() : status;
}

IOStatus
FileSystem::GetFileModificationTime(const std::string &path, const IOOptions &, uint64_t *time,
				    IODebugContext *)
{
	IOStatus status = File().Open(mount, path, 0);

	*time = status.ok() ? mount->TimeOf(NameOf(path)) : 0;
	return status;
}

IOStatus
FileSystem::RenameFile(const std::string &from, const std::string &to, const IOOptions &,
		       IODebugContext *)
{
	bool whole = HasDirectory(*mount, from);
	std::string old_name = whole ? PrefixOf(from) : NameOf(from);
	std::string new_name = whole ? PrefixOf(to) : NameOf(to);
	std::lock_guard guard(mount->naming);

	mount->Forget(old_name);
	mount->Forget(new_name);
	return Check((whole ? sode_rename_prefix : sode_rename)(mount->store->volume,
								old_name.c_str(), new_name.c_str()),
		     from);
}

IOStatus
FileSystem::LinkFile(const std::string &from, const std::string &to, const IOOptions &,
		     IODebugContext *)
{
	return Check(sode_hard_link(mount->store->volume, NameOf(from).c_str(), NameOf(to).c_str()),
		     from);
}

IOStatus
FileSystem::LockFile(const std::string &path, const IOOptions &, rocksdb::FileLock **lock,
		     IODebugContext *)
{
	IOStatus status = File().Open(mount, path, SODE_OPEN_CREATE);

	if (status.ok() && sode_store_lock(mount->store, NameOf(path).c_str()) != 0) {
		status = IOStatus::IOError(path, "lock held by the current process");
	}
	*lock = status.ok() ? new FileLock(NameOf(path)) : nullptr;
	return status;
}

IOStatus
FileSystem::UnlockFile(rocksdb::FileLock *lock, const IOOptions &, IODebugContext *)
{
	sode_store_unlock(mount->store, static_cast<FileLock *>(lock)->name.c_str());
	delete lock;
	return IOStatus::OK();
}

IOStatus
FileSystem::GetTestDirectory(const IOOptions &options, std::string *path, IODebugContext *debug)
{
	*path = "/rocksdbtest";
	return mount->store->read_only ? IOStatus::OK() : CreateDirIfMissing(*path, options, debug);
}

IOStatus
FileSystem::GetAbsolutePath(const std::string &path, const IOOptions &, std::string *absolute,
			    IODebugContext *)
{
	*absolute = "/" + NameOf(path);
	return IOStatus::OK();
}

IOStatus
FileSystem::GetFreeSpace(const std::string &path, const IOOptions &, uint64_t *available,
			 IODebugContext *)
{
	sode_volume_info info = {};

	info.size = sizeof(info);
	IOStatus status = Check(sode_volume_get_info(mount->store->volume, &info), path);

	*available = info.available;
	return status;
}

} // namespace sode
/* NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks) */
