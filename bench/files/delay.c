/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/files/delay.h"

#include "bench/clock.h"
#include "client/scan/hold.h"
#include "model/model.h"
#include "spdk/stdinc.h"
#include "spdk/util.h"
#include "util/page_cache.h"

/* As a plain command's length: one piece is on the link while the next is on the media. */
#define PIECE (128U << 10)

static pthread_mutex_t g_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sode_model g_model;
static bool g_modelled;

/* A chunk that runs on the device is read, but does not go to the host. */
static uint64_t
book_piece(uint64_t at, bool to_host, uint64_t offset, uint64_t len)
{
	at = sode_model_link(&g_model, at, SODE_TO_DEVICE, 0);
	at = sode_model_media(&g_model, at, false, offset, len);
	return sode_model_link(&g_model, at, SODE_TO_HOST, to_host ? len : 0);
}

static double
book(double at, bool to_host, uint64_t offset, uint64_t len)
{
	uint64_t start = (uint64_t)(at * 1e9), end = start;

	if (!g_modelled) {
		return at;
	}
	pthread_mutex_lock(&g_lock);
	for (uint64_t done = 0; done < len; done += PIECE) {
		uint64_t piece_end =
			book_piece(start, to_host, offset + done, spdk_min(len - done, PIECE));

		end = spdk_max(end, piece_end);
	}
	pthread_mutex_unlock(&g_lock);
	return at + (double)(end - start) / 1e9;
}

double
bench_delay_read(int fd, uint64_t offset, uint64_t len)
{
	enum sode_cache_probe probe = SODE_PROBE_CACHESTAT;

	if (g_modelled && !(fcntl(fd, F_GETFL) & O_DIRECT)) {
		len -= (uint64_t)(sode_page_cache_share(fd, offset, len, &probe) * (double)len);
	}
	return book(bench_seconds(), true, offset, len);
}

static uint64_t
hold_chunk(int fd, uint64_t offset, uint32_t length, bool on_device)
{
	double end = on_device ? book(bench_seconds(), false, offset, length)
			       : bench_delay_read(fd, offset, length);
	double left = end - bench_seconds();

	return left > 0 ? (uint64_t)(left * 1e9) : 0;
}

void
bench_delay_set(const struct sode_profile *profile)
{
	g_modelled = profile != NULL;
	if (g_modelled) {
		sode_model_init(&g_model, profile);
	}
	sode_scan_set_hold(g_modelled ? hold_chunk : NULL);
}
