# SPDX-License-Identifier: BSD-3-Clause

UTIL_OBJS := $(call objects,lib/util)
