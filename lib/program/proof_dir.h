/* SPDX-License-Identifier: BSD-3-Clause */

/* Copies of proved code that a user's processes share, in the directory SODE_PROOF_DIR names. */

#ifndef SODE_PROGRAM_PROOF_DIR_H
#define SODE_PROGRAM_PROOF_DIR_H

#include <stdbool.h>
#include <stddef.h>

#define SODE_PROOF_DIR "SODE_PROOF_DIR"
#define SODE_PROOF_DIR_FILES 1024

/*
 * Sets `dir` to a descriptor that the caller closes, or to -1 if no directory is named. Returns 0,
 * or -EINVAL with a message if it cannot be opened, or if another user could write to it.
 */
int sode_proof_dir_open(int *dir);

/* Whether these very bytes were added by a build with the same prover. */
bool sode_proof_dir_has(int dir, const void *bytes, size_t len);

/* It may displace another copy. If it fails, the code is just proved again next time. */
void sode_proof_dir_add(int dir, const void *bytes, size_t len);

#endif
