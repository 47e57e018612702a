# SPDX-License-Identifier: BSD-3-Clause

UTIL_OBJS := $(call objects,lib/util)

# For what starts DPDK. A program that links libsode.a without EAL_LIBS only starts later, and
# leaves an empty directory behind.
EAL_OBJS := $(addprefix $(BUILD)/obj/lib/util/dpdk/,tsc.o numa.o runtime_dir.o)
EAL_LIBS := $(foreach name,get_tsc_freq eal_cpu_socket_id eal_create_runtime_dir, \
	-Xlinker --wrap=$(name) -Xlinker --undefined=__wrap_$(name))

# Keys and TLS, apart because they need SPDK. libsode.a links without TLS_LIBS too.
SECURITY_OBJS := $(call objects,lib/util/spdk)
TLS_LIBS := -Wl,--wrap=SSL_read,--wrap=SSL_write,--wrap=SSL_set_fd,--undefined=__wrap_SSL_read

# Apart because it needs json-c.
JSON_OBJS := $(call objects,lib/util/json)

# Apart because it needs DPDK.
MEMORY_OBJ := $(BUILD)/obj/lib/util/dpdk/memory.o
