# SPDX-License-Identifier: BSD-3-Clause
# Not among TEST_BINS, since test_rocksdb.py gives it a target and a scenario.

ROCKSDB_DRIVER := $(BUILD)/test/rocksdb/driver
TEST_DEPS += $(ROCKSDB_DRIVER)

$(BUILD)/obj/test/rocksdb/%.o: private CXXFLAGS += -O0

$(ROCKSDB_DRIVER): $(call cxx_objects,test/rocksdb) $(ROCKSDB_SO)
	$(call link_shared,$(CXX),-lsode_rocksdb $(ROCKSDB_LIBS))
