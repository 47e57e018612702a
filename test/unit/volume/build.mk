# SPDX-License-Identifier: BSD-3-Clause

VOLUME_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard test/unit/volume/*_test.c))
TEST_BINS += $(VOLUME_TESTS)

$(VOLUME_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o \
		$(filter-out %_test.o,$(call objects,test/unit/volume)) \
		$(VOLUME_OBJS) $(BUILD)/obj/lib/resubmit/extent_map.o $(UTIL_OBJS)
	$(call link,$(call spdk_libs,spdk_blob spdk_thread) -lcmocka)
