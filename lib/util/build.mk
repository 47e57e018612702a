# SPDX-License-Identifier: BSD-3-Clause

UTIL_OBJS := $(call objects,lib/util)

# For what starts DPDK. A program that links libsode.a without TSC_LIBS keeps DPDK's measurement.
TSC_OBJ := $(BUILD)/obj/lib/util/dpdk/tsc.o
TSC_LIBS := -Wl,--wrap=get_tsc_freq,--undefined=__wrap_get_tsc_freq

# Apart, because it needs SPDK.
SECRET_OBJ := $(call objects,lib/util/spdk)
