# SPDX-License-Identifier: BSD-3-Clause

TEST_BINS += $(BUILD)/test/unit/bench/stores_test
# test/bench/test_ycsb.py runs this one.
TEST_DEPS += $(BUILD)/test/unit/bench/ycsb_trace

STORES_LOGIC := $(addprefix $(BUILD)/obj/,bench/stores/ycsb.o bench/stores/records.o lib/util/error.o)

$(BUILD)/test/unit/bench/stores_test: $(STORES_LOGIC) \
		$(addprefix $(BUILD)/obj/,test/unit/bench/stores_test.o bench/stores/db.o bench/stats.o)
	$(call link,-lcmocka -lm)

$(BUILD)/test/unit/bench/ycsb_trace: $(STORES_LOGIC) $(BUILD)/obj/test/unit/bench/ycsb_trace.o
	$(call link,-lm)
