# SPDX-License-Identifier: BSD-3-Clause

RESUBMIT_OBJS := $(call objects,lib/resubmit)
