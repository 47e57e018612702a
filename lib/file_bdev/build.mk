# SPDX-License-Identifier: BSD-3-Clause

FILE_BDEV_OBJS := $(call objects,lib/file_bdev)
