/* SPDX-License-Identifier: BSD-3-Clause */

/* The programs and profiles that the build puts beside sode_bench. */

#ifndef SODE_BENCH_SHIPPED_H
#define SODE_BENCH_SHIPPED_H

#include "model/profile.h"
#include "sode/sode.h"

/* Loads bpf/NAME.o, with SODE_PROGRAM_* as `flags`. `conn` may be NULL. */
int bench_shipped_program(struct sode_conn *conn, const char *name, uint64_t flags,
			  struct sode_program **program);

int bench_shipped_profile(const char *name, struct sode_profile *profile);

/* `name` is a file, or else one of the shipped profiles, such as "optane". */
int bench_choose_profile(const char *name, struct sode_profile *profile);

#endif
