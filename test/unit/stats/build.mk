# SPDX-License-Identifier: BSD-3-Clause

TEST_BINS += $(BUILD)/test/unit/stats/stats_test

$(BUILD)/test/unit/stats/stats_test: $(call objects,test/unit/stats) $(STATS_OBJS)
	$(call link,$(call spdk_libs,spdk_util) $(STATS_LIBS) -lcmocka)
