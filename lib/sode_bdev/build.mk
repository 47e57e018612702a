# SPDX-License-Identifier: BSD-3-Clause

BDEV_OBJS := $(call objects,lib/sode_bdev) $(call objects,lib/sode_bdev/scan)
