/* SPDX-License-Identifier: BSD-3-Clause */

/* The calls of sode/zone.h, as NVMe's zoned commands. */

#include "sode/zone.h"

#include "client/conn.h"
#include "client/sized.h"
#include "client/transfer.h"
#include "client/zone_append.h"
#include "client/zone_file.h"
#include "spdk/nvme_spec.h"
#include "spdk/util.h"

#define REPORT_BYTES 8192U

static uint64_t
zone_count(const struct sode_conn *conn)
{
	return conn->capacity / conn->zone_size;
}

static int
check_zone(const struct sode_conn *conn, uint64_t zone)
{
	if (conn == NULL) {
		return sode_fail_null();
	}
	if (!conn->has_target) {
		return sode_conn_fail_lost(conn);
	}
	if (conn->zone_size == 0) {
		return sode_fail(-ENOTSUP, "%s: namespace %u is not zoned", conn->name, conn->nsid);
	}
	if (zone >= zone_count(conn)) {
		return sode_fail(-ERANGE, "%s: there is no zone %" PRIu64 ": the last is %" PRIu64,
				 conn->name, zone, zone_count(conn) - 1);
	}
	return 0;
}

int
sode_conn_get_zones(struct sode_conn *conn, struct sode_zones_info *user_info)
{
	struct sode_zones_info info;
	int rc = check_zone(conn, 0);

	if (rc != 0) {
		return rc;
	}
	info = (struct sode_zones_info){.zone_count = zone_count(conn),
					.zone_size = conn->zone_size};
	return sode_sized_out(user_info, &info, sizeof(info));
}

static void
prepare(struct sode_transfer *transfer, const struct sode_conn *conn, struct spdk_nvme_cmd cmd,
	uint64_t zone, void *data, uint32_t len)
{
	struct sode_wire_cmd wire;

	memcpy(&wire, &cmd, sizeof(wire));
	wire.offset = zone * (conn->zone_size / conn->block_size);
	sode_transfer_command(transfer, &wire, data, len);
}

/* SPDK's vfio-user target maps a block for each dword of a report, and one for no data at all. */
static bool
counts_in_blocks(const struct sode_conn *conn)
{
	return conn->span_unit == conn->block_size;
}

/* Reports from `first` on, in at most `len` bytes. */
static int
receive(struct sode_conn *conn, uint64_t first, struct spdk_nvme_zns_zone_report *report,
	uint32_t len)
{
	uint32_t dwords = len / sizeof(uint32_t);
	struct sode_transfer transfer;
	int rc;

	if (counts_in_blocks(conn)) {
		dwords = spdk_min(dwords, conn->max_span / conn->block_size);
		len = dwords * (uint32_t)sizeof(uint32_t);
	}
	prepare(&transfer, conn,
		(struct spdk_nvme_cmd){.opc = SPDK_NVME_OPC_ZONE_MGMT_RECV,
				       .cdw12 = dwords - 1,
				       .cdw13 = SPDK_NVME_ZONE_REPORT | SODE_NVME_PARTIAL_REPORT},
		first, report, len);
	transfer.last.span = counts_in_blocks(conn) ? dwords * conn->block_size : len;
	if ((rc = sode_pool_transfer(conn, &transfer)) != 0) {
		return rc;
	}
	if (report->nr_zones == 0 || report->nr_zones >= len / sizeof(report->descs[0])) {
		return sode_fail(-EPROTO, "%s: the target sent a malformed report", conn->name);
	}
	return 0;
}

static int
report_zones(struct sode_conn *conn, uint64_t zone, uint32_t len, sode_zone_fn fn, void *arg)
{
	uint64_t buffer[REPORT_BYTES / sizeof(uint64_t)];
	struct spdk_nvme_zns_zone_report *report = (void *)buffer;
	int rc = check_zone(conn, zone);

	while (rc == 0 && zone < zone_count(conn)) {
		rc = receive(conn, zone, report, spdk_min(len, conn->max_span));
		for (uint64_t i = 0; rc == 0 && i < report->nr_zones; i++) {
			const struct spdk_nvme_zns_zone_desc *desc = &report->descs[i];
			struct sode_zone_info info = {
				.size = sizeof(info),
				.zone = zone++,
				.start = desc->zslba * conn->block_size,
				.capacity = desc->zcap * conn->block_size,
				.written = (desc->wp - desc->zslba) * conn->block_size,
				.state = desc->zs,
			};

			rc = fn(&info, arg);
		}
	}
	return rc;
}

int
sode_zone_report(struct sode_conn *conn, uint64_t first, sode_zone_fn fn, void *arg)
{
	return fn != NULL ? report_zones(conn, first, REPORT_BYTES, fn, arg) : sode_fail_null();
}

static int
keep_first(const struct sode_zone_info *info, void *user_info)
{
	return sode_sized_out(user_info, info, sizeof(*info)) ?: 1;
}

int
sode_zone_get_info(struct sode_conn *conn, uint64_t zone, struct sode_zone_info *info)
{
	int rc = report_zones(conn, zone, 2 * sizeof(struct spdk_nvme_zns_zone_desc), keep_first,
			      info);

	return spdk_min(rc, 0);
}

int
sode_zone_append(struct sode_conn *conn, uint64_t zone, const void *buf, size_t len,
		 uint64_t *user_offset)
{
	struct sode_zone_info info = {.size = sizeof(info), .written = SODE_ZONE_ANYWHERE};
	int rc = buf != NULL || len == 0 ? check_zone(conn, zone) : sode_fail_null();

	if (rc == 0) {
		rc = len > 0 ? sode_append_run(conn, zone, buf, len, &info.written)
			     : sode_zone_get_info(conn, zone, &info);
	}
	if (rc == 0 && user_offset != NULL) {
		*user_offset = info.written;
	}
	return rc;
}

static int
manage(struct sode_conn *conn, uint64_t zone, enum spdk_nvme_zns_zone_send_action action)
{
	bool all = zone == SODE_ALL_ZONES;
	char subject[32] = "a zone", unused = 0;
	struct sode_transfer transfer;
	int rc = check_zone(conn, all ? 0 : zone);

	if (rc != 0) {
		return rc;
	}
	if (!all) {
		snprintf(subject, sizeof(subject), "zone %" PRIu64, zone);
	}
	prepare(&transfer, conn,
		(struct spdk_nvme_cmd){.opc = SPDK_NVME_OPC_ZONE_MGMT_SEND,
				       .cdw13 = action | (all ? SODE_NVME_SELECT_ALL : 0)},
		all ? 0 : zone, &unused, counts_in_blocks(conn));
	return sode_zone_send(conn, &transfer, subject);
}

int
sode_zone_finish(struct sode_conn *conn, uint64_t zone)
{
	return manage(conn, zone, SPDK_NVME_ZONE_FINISH);
}

int
sode_zone_reset(struct sode_conn *conn, uint64_t zone)
{
	return manage(conn, zone, SPDK_NVME_ZONE_RESET);
}

int
sode_open_zone(struct sode_conn *conn, uint64_t zone, struct sode_file **file)
{
	int rc = file != NULL ? check_zone(conn, zone) : sode_fail_null();
	char name[32];

	if (rc != 0) {
		return rc;
	}
	snprintf(name, sizeof(name), "zone %" PRIu64, zone);
	return sode_zone_file_open(conn, name, zone * conn->zone_size, conn->zone_size, false,
				   file);
}
