# SPDX-License-Identifier: BSD-3-Clause

MODEL_OBJS := $(call objects,lib/model)
