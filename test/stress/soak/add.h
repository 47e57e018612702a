/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_TEST_SOAK_ADD_H
#define SODE_TEST_SOAK_ADD_H

/* What add.bpf.c adds. Replacing it in the object makes a program that no cache has seen. */
#define ADDEND 0x50A4C0DE

#endif
