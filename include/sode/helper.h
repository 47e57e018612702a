/* SPDX-License-Identifier: BSD-3-Clause */

/** \file
 * Helpers: native functions that an application lets its programs call, with SODE_CALL().
 *
 * A helper is trusted, and its arguments are not. It runs on the I/O path, on any thread and on
 * several at once, so it must not block or call the rest of libsode. If it has the same number on
 * both sides it must behave alike on both, since a chain may run any hop on either.
 */

#ifndef SODE_HELPER_H
#define SODE_HELPER_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Helpers' numbers start at 4096. Those below this are SODE's own. */
#define SODE_FIRST_APP_HELPER 5000

/** One call of a helper. It lasts until the helper returns. */
struct sode_call;

/**
 * \param args The program's five arguments. A pointer among them is not an address: pass it to
 * sode_call_memory().
 * \return What the program receives, which must not be an address either.
 */
typedef uint64_t (*sode_helper_fn)(struct sode_call *call, const uint64_t args[5], void *arg);

/**
 * Add a helper to this process, for the programs that are loaded from now on.
 *
 * \param number From SODE_FIRST_APP_HELPER to INT32_MAX.
 * \param arg Passed to each call of `fn`.
 * \return 0, -EINVAL, -EEXIST, or -ENOSPC past 256 helpers.
 */
int sode_helper_register(uint32_t number, sode_helper_fn fn, void *arg);

/**
 * Find the `length` bytes at a program's `pointer`, to read or write them during this call. They
 * may have any alignment.
 *
 * \return NULL if any lies outside the arena. The helper should then return, and the request fails
 * with -EFAULT.
 */
void *sode_call_memory(struct sode_call *call, uint64_t pointer, uint64_t length);

/**
 * Spend the task's fuel on work that is about to be done, at about a unit for each instruction.
 * Nothing else bounds a helper's time. `fuel` must depend only on the arguments and the arena.
 *
 * \return false if there is not enough. The helper should then return, and the request fails with
 * -EDQUOT.
 */
bool sode_call_charge(struct sode_call *call, uint64_t fuel);

#ifdef __cplusplus
}
#endif

#endif
