/* SPDX-License-Identifier: BSD-3-Clause */

/* DPDK makes a directory for each process and never removes it, even if nothing goes in it. */

#ifndef SODE_UTIL_RUNTIME_DIR_H
#define SODE_UTIL_RUNTIME_DIR_H

/* Call it before DPDK starts, in a process that shares its memory with no other. */
void sode_runtime_dir_skip(void);

#endif
