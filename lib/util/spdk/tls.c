/* SPDX-License-Identifier: BSD-3-Clause */

#include "util/spdk/tls.h"

#include "spdk/sock.h"

/* SPDK's default for TLS, with which each 4 KiB waits 40 ms for a delayed acknowledgement. */
#define TINY_BUFFER 4096

static void
prepare(void)
{
	struct spdk_sock_impl_opts plain = {}, tls = {};
	size_t size = sizeof(tls);

	if (spdk_sock_impl_get_opts("posix", &plain, &size) == 0 &&
	    spdk_sock_impl_get_opts("ssl", &tls, &size) == 0 && tls.recv_buf_size <= TINY_BUFFER &&
	    tls.send_buf_size <= TINY_BUFFER) {
		tls.recv_buf_size = plain.recv_buf_size;
		tls.send_buf_size = plain.send_buf_size;
		spdk_sock_impl_set_opts("ssl", &tls, size);
	}
}

void
sode_tls_prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, prepare);
}
