/* SPDX-License-Identifier: BSD-3-Clause */

/* The options of a pull, which `pull` and `native` share. */

#ifndef SODE_APP_PULL_OPTIONS_H
#define SODE_APP_PULL_OPTIONS_H

#include "args.h"
#include "sode/pull.h"

/* Fills in all but the program, the files and the trace. The caller frees `output` in any case. */
int cli_pull_prepare(const struct cli_args *args, struct sode_pull *pull);

/* Writes the output to --out, or else to standard output. */
int cli_pull_save(const struct cli_args *args, const struct sode_pull *pull);

#endif
