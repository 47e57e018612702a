/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_UTIL_TLS_H
#define SODE_UTIL_TLS_H

/* Gives later TLS sockets the buffers of plain ones, unless their sizes were set already. */
void sode_tls_prepare(void);

#endif
