# SPDX-License-Identifier: BSD-3-Clause
# These also need UTIL_OBJS and SPDK's util library, which a client of libsode.a has.

LAUNCH_OBJS := $(call objects,lib/launch)
LAUNCH_LIBS := -ljson-c -luuid
