# SPDX-License-Identifier: BSD-3-Clause

MODEL_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard test/unit/model/*_test.c))
TEST_BINS += $(MODEL_TESTS)

$(MODEL_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(MODEL_OBJS) $(UTIL_OBJS) \
		$(addprefix $(BUILD)/obj/lib/resubmit/,balance.o balance_cache.o balance_learn.o duel.o \
		estimate.o meter.o placement.o)
	$(call link,$(call spdk_libs,spdk_json spdk_thread) -lcmocka)
