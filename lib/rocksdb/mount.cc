/* SPDX-License-Identifier: BSD-3-Clause */

#include "lib/rocksdb/mount.h"

#include <ctime>
#include <map>

#include "lib/rocksdb/table.h"
#include "lib/util/monotonic.h"

SODE_EMBED_PROGRAM(rocksdb_get);

namespace sode
{

IOStatus
Mount::Get(const Settings &settings, std::shared_ptr<Mount> *result)
{
	/* Never destroyed, since a static file system can outlive anything. */
	static auto *mounts = new std::map<sode_store *, std::weak_ptr<Mount>>;
	static std::mutex mutex;
	auto mount = std::make_shared<Mount>();
	const char *target = settings.target.c_str(), *cause;

	if (settings.files && sode_store_get_files(target, &mount->store, &cause) != 0) {
		return IOStatus::IOError("cannot start libsode", cause);
	}
	if (!settings.files &&
	    sode_store_get(target, settings.read_only, &mount->store, &cause) != 0) {
		return IOStatus::IOError("cannot mount the volume", cause);
	}
	mount->loader = sode_loader_create(mount->store->conn, "rocksdb_get.o", rocksdb_get_start,
					   rocksdb_get_end);
	if (mount->loader == nullptr) {
		return IOStatus::IOError("out of memory");
	}
	std::lock_guard guard(mutex);
	std::weak_ptr<Mount> &known = (*mounts)[mount->store];

	if ((*result = known.lock()) == nullptr) {
		known = *result = mount;
	}
	return IOStatus::OK();
}

Mount::~Mount()
{
	sode_loader_free(loader);
	sode_store_put(store);
}

bool
Mount::HasNoDevice()
{
	uint64_t until_ns = shunned_until_ns_;

	return store->absent != nullptr || (until_ns != 0 && sode_monotonic_ns() < until_ns);
}

void
Mount::ShunDevice()
{
	constexpr uint64_t kShunNs = 10'000'000'000;

	shunned_until_ns_ = sode_monotonic_ns() + kShunNs;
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
	/* It outlives the guard, since a table's end takes the mutex. */
	std::shared_ptr<Table> open;
	std::lock_guard guard(mutex_);
	std::weak_ptr<Table> &known = tables_[table->name];

	if ((open = known.lock()) != nullptr && open->IsSameFile(*table)) {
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

void
Mount::ForgetClosed(const std::string &name)
{
	std::lock_guard guard(mutex_);
	auto found = tables_.find(name);

	if (found != tables_.end() && found->second.expired()) {
		tables_.erase(found);
	}
}

uint64_t
Mount::TimeOf(const std::string &name)
{
	std::lock_guard guard(mutex_);

	return times_.try_emplace(name, time(nullptr)).first->second;
}

} // namespace sode
