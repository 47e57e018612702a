# SPDX-License-Identifier: BSD-3-Clause

STATS_OBJS := $(call objects,lib/stats)
STATS_LIBS := -lpfm
