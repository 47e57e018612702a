/* SPDX-License-Identifier: BSD-3-Clause */

/* One run of an op from its first hop, on one snapshot of its maps: how that ends or is repeated.
 */

#ifndef SODE_CLIENT_ATTEMPT_H
#define SODE_CLIENT_ATTEMPT_H

#include "client/op.h"

/* Gives up everything that it holds. */
void sode_attempt_drop(struct sode_op *op);

/* Completes the op. A failure's message is the thread's. */
void sode_attempt_end(struct sode_op *op, int status);

/* These complete the op if its maps still hold, and otherwise retry it. */
void sode_attempt_succeed(struct sode_op *op, const uint8_t *result, const uint8_t *data,
			  uint32_t data_len);
void sode_attempt_succeed_on_host(struct sode_op *op);
void sode_attempt_fail(struct sode_op *op, const struct sode_failure *failure);

/* Each starts another. Only a retry counts against the op's limit. */
void sode_attempt_repeat(struct sode_op *op);
void sode_attempt_retry(struct sode_op *op);

/* Returns true if it has been retried or ended. */
bool sode_attempt_retry_if_stale(struct sode_op *op);

/* Asks whether the op's zones have changed, and takes the answer. */
void sode_attempt_survey(struct sode_op *op, enum sode_op_state state);
void sode_attempt_take_survey(struct sode_op *op);

#endif
