# SPDX-License-Identifier: BSD-3-Clause

UTIL_OBJS := $(call objects,lib/util)

# For what starts DPDK. A program that links libsode.a without TSC_LIBS keeps DPDK's measurement.
TSC_OBJ := $(BUILD)/obj/lib/util/dpdk/tsc.o
TSC_LIBS := -Wl,--wrap=get_tsc_freq,--undefined=__wrap_get_tsc_freq

# Keys and TLS, apart because they need SPDK. libsode.a links without TLS_LIBS too.
SECURITY_OBJS := $(call objects,lib/util/spdk)
TLS_LIBS := -Wl,--wrap=SSL_read,--wrap=SSL_write,--wrap=SSL_set_fd,--undefined=__wrap_SSL_read

# Apart because it needs json-c.
JSON_OBJS := $(call objects,lib/util/json)

# Apart because it needs DPDK.
MEMORY_OBJ := $(BUILD)/obj/lib/util/dpdk/memory.o
