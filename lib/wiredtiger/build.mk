# SPDX-License-Identifier: BSD-3-Clause
# The plug-in is built for one WiredTiger: the system's, or with WIREDTIGER_DIR=PREFIX another.

WIREDTIGER_OBJS := $(call objects,lib/wiredtiger)
WIREDTIGER_LIBS := $(call prefix_libs,$(WIREDTIGER_DIR)) -lwiredtiger
WIREDTIGER_SO := $(BUILD)/lib/libsode_wiredtiger.so
SODE_CPPFLAGS += $(if $(WIREDTIGER_DIR),-isystem $(WIREDTIGER_DIR)/include)

all: $(WIREDTIGER_SO)

$(BUILD)/obj/lib/wiredtiger/extension.o: $(BUILD)/bpf/wiredtiger_search.o

# Threads free their trails when they end, so it is never unloaded.
$(WIREDTIGER_SO): $(WIREDTIGER_OBJS) $(STORE_OBJS) $(LIBSODE_SO) \
		lib/wiredtiger/libsode_wiredtiger.map
	$(call link_shared,$(CC),$(plug_in_flags) $(WIREDTIGER_LIBS))
