/* SPDX-License-Identifier: BSD-3-Clause */

/* The code that this process has had proved lately, so that loading it again takes no proof. */

#ifndef SODE_PROGRAM_PROVED_H
#define SODE_PROGRAM_PROVED_H

#include "program/confine.h"

#define SODE_PROVED_KEPT 8

/*
 * sode_prove(), unless all that the prover would be sent is the same as for an earlier success,
 * here or in a process that shares a proof directory with this one.
 */
int sode_prove_once(const struct sode_confined *confined, uint32_t *insn);

#endif
