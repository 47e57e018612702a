/* SPDX-License-Identifier: BSD-3-Clause */

/* From a URI to a file system, also through RocksDB's registry. */

#include <rocksdb/utilities/object_registry.h>

#include <sstream>

#include "lib/rocksdb/file_system.h"
#include "sode/rocksdb.h"

using rocksdb::Status;

namespace sode
{
namespace
{

constexpr std::string_view kScheme = "sode://";
/* Of an unknown option: enough to find it, and too little to give away a key pasted into it. */
constexpr size_t kShown = 20;

/* Whether the option is a parameter of the target's own address. */
bool
IsCredential(std::string_view option)
{
	std::string_view name = option.substr(0, option.find_first_of(":="));

	return name == "hostnqn" || name == "dhchap_key" || name == "dhchap_ctrlr_key" ||
	       name == "tls_psk";
}

/* Options follow the target as `?name&name:value`. RocksDB would take an `=` for its own. */
Status
Create(const std::string &uri, std::unique_ptr<rocksdb::FileSystem> *result)
{
	std::istringstream rest(uri.substr(std::min(kScheme.size(), uri.size())));
	auto fs = std::make_unique<FileSystem>();
	std::string target, option;
	bool read_only = false;

	if (uri.rfind(kScheme, 0) != 0 || !std::getline(rest, target, '?') || target.empty()) {
		return Status::InvalidArgument(uri, "the URI must be sode:// and then a target");
	}
	while (std::getline(rest, option, '&')) {
		std::string value = option.substr(option.find(':') + 1);

		if (option == "read_only") {
			read_only = true;
		} else if (IsCredential(option) && target.find("://") != std::string::npos) {
			target += (target.find('?') == std::string::npos ? "?" : "&") + option;
		} else if (option.rfind("pushdown:", 0) != 0 ||
			   !sode_pushdown_parse(value.data(), value.size(), &fs->mode)) {
			return Status::InvalidArgument(
				"unknown option '" + option.substr(0, kShown) + "'",
				"use read_only, or pushdown: and auto, on or off; or over tcp://, "
				"hostnqn:, dhchap_key:, dhchap_ctrlr_key: and tls_psk:");
		}
	}
	Status status = Mount::Get(target, read_only, &fs->mount);

	*result = status.ok() ? std::move(fs) : nullptr;
	return status;
}

__attribute__((constructor)) void
Register()
{
	rocksdb::ObjectLibrary::Default()->AddFactory<rocksdb::FileSystem>(
		/* Also without the slashes, so that Create() can say what is wrong. */
		rocksdb::ObjectLibrary::PatternEntry("sode", true).AddSeparator(":", false),
		[](const std::string &uri, std::unique_ptr<rocksdb::FileSystem> *fs,
		   std::string *error) {
			Status status = Create(uri, fs);

			*error = status.ok() ? "" : status.getState();
			return fs->get();
		});
}

} // namespace

Status
NewRocksDBFileSystem(const std::string &uri, std::shared_ptr<rocksdb::FileSystem> *result)
{
	std::unique_ptr<rocksdb::FileSystem> fs;
	Status status = Create(uri, &fs);

	*result = std::move(fs);
	return status;
}

} // namespace sode
