/* SPDX-License-Identifier: BSD-3-Clause */

/* A reactor that has had no work for a while gives its CPU to others. */

#ifndef SODE_TGT_REST_H
#define SODE_TGT_REST_H

/* Reads SODE_REST_AFTER_US. Returns 0, or -EINVAL with a message. */
int sode_rest_configure(void);

/* Reactors rest only between these calls, so that starting and stopping run at full speed. */
void sode_rest_allow(void);
void sode_rest_forbid(void);

#endif
