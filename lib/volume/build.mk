# SPDX-License-Identifier: BSD-3-Clause

VOLUME_OBJS := $(call objects,lib/volume)
