# SPDX-License-Identifier: BSD-3-Clause
# The plug-in is built for one RocksDB: the system's, or with ROCKSDB_DIR=PREFIX another.

ROCKSDB_CXXFLAGS := $(if $(ROCKSDB_DIR),-isystem $(ROCKSDB_DIR)/include)
ROCKSDB_OBJS := $(call cxx_objects,lib/rocksdb)
ROCKSDB_LIBS := $(call prefix_libs,$(ROCKSDB_DIR)) -lrocksdb
ROCKSDB_SO := $(BUILD)/lib/libsode_rocksdb.so
ROCKSDB_PRELOAD := $(BUILD)/lib/libsode_rocksdb_preload.so
SODE_CXXFLAGS += $(ROCKSDB_CXXFLAGS)

all: $(ROCKSDB_SO) $(ROCKSDB_PRELOAD)

$(BUILD)/obj/lib/rocksdb/mount.o: $(BUILD)/bpf/rocksdb_get.o

# RocksDB's registry keeps a pointer into it, so it is never unloaded.
$(ROCKSDB_SO): $(ROCKSDB_OBJS) $(STORE_OBJS) $(LIBSODE_SO) lib/rocksdb/libsode_rocksdb.map
	$(call link_shared,$(CXX),$(plug_in_flags) $(ROCKSDB_LIBS))

$(ROCKSDB_PRELOAD): $(call cxx_objects,lib/rocksdb/preload) $(ROCKSDB_SO)
	$(call link_shared,$(CXX),-shared -lsode_rocksdb $(ROCKSDB_LIBS))
