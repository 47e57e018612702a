/* SPDX-License-Identifier: BSD-3-Clause */

/* Hands a report to a suite's plotting script. */

#ifndef SODE_BENCH_PLOTS_H
#define SODE_BENCH_PLOTS_H

#include "bench/report.h"

/* Makes the directory, and fails now if the plots could not be drawn later. */
int bench_prepare_plots(const char *dir);

/* Writes the report there as SUITE.json, and then the plots. `script` is under bench/. */
int bench_plot(struct bench_report *report, const char *dir, const char *suite, const char *script);

#endif
