/* SPDX-License-Identifier: BSD-3-Clause */

/* From a URI to a file system, also through RocksDB's registry. */

#include <rocksdb/utilities/object_registry.h>

#include <sstream>

#include "lib/rocksdb/file_system.h"
#include "lib/rocksdb/local_file_system.h"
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
Parse(const std::string &uri, Settings *settings)
{
	std::istringstream rest(uri.substr(std::min(kScheme.size(), uri.size())));
	std::string &target = settings->target;
	std::string option;

	if (uri.rfind(kScheme, 0) != 0 || !std::getline(rest, target, '?') || target.empty()) {
		return Status::InvalidArgument(uri, "the URI must be sode:// and then a target");
	}
	while (std::getline(rest, option, '&')) {
		std::string value = option.substr(option.find(':') + 1);

		if (option == "read_only") {
			settings->read_only = true;
		} else if (option == "files") {
			settings->files = true;
		} else if (IsCredential(option) && target.find("://") != std::string::npos) {
			target += (target.find('?') == std::string::npos ? "?" : "&") + option;
		} else if (option.rfind("pushdown:", 0) != 0 ||
			   !sode_pushdown_parse(value.data(), value.size(), &settings->mode)) {
			return Status::InvalidArgument(
				"unknown option '" + option.substr(0, kShown) + "'",
				"use files, read_only, or pushdown: and auto, on or off; or over "
				"tcp://, "
				"hostnqn:, dhchap_key:, dhchap_ctrlr_key: and tls_psk:");
		}
	}
	return Status::OK();
}

template <typename Kind>
std::unique_ptr<rocksdb::FileSystem>
Bind(const Binding &binding)
{
	auto fs = std::make_unique<Kind>();

	static_cast<Binding &>(*fs) = binding;
	return fs;
}

Status
Create(const std::string &uri, bool from_registry, std::unique_ptr<rocksdb::FileSystem> *result)
{
	Binding binding;
	Status status = Parse(uri, &binding.settings);

	binding.settings.from_registry = from_registry;
	if (status.ok() && (status = Mount::Get(binding.settings, &binding.mount)).ok()) {
		*result = binding.settings.files ? Bind<LocalFileSystem>(binding)
						 : Bind<FileSystem>(binding);
	}
	return status;
}

__attribute__((constructor)) void
Register()
{
	rocksdb::ObjectLibrary::Default()->AddFactory<rocksdb::FileSystem>(
		/* Also without the slashes, so that Parse() can say what is wrong. */
		rocksdb::ObjectLibrary::PatternEntry("sode", true).AddSeparator(":", false),
		[](const std::string &uri, std::unique_ptr<rocksdb::FileSystem> *fs,
		   std::string *error) {
			Status status = Create(uri, true, fs);

			*error = status.ok() ? "" : status.getState();
			return fs->get();
		});
}

} // namespace

Status
NewRocksDBFileSystem(const std::string &uri, std::shared_ptr<rocksdb::FileSystem> *result)
{
	std::unique_ptr<rocksdb::FileSystem> fs;
	Status status = Create(uri, false, &fs);

	*result = std::move(fs);
	return status;
}

} // namespace sode
