# SPDX-License-Identifier: BSD-3-Clause
# SPDK's own bdevperf, unchanged, with our bdev linked in. SPDK is built without its examples.

BDEVPERF := $(BUILD)/test/stress/spdk_tools/bdevperf
TEST_DEPS += $(BDEVPERF)

$(BDEVPERF).o: $(SPDK_DIR)/examples/bdev/bdevperf/bdevperf.c $(BUILD)/config.mk
	$(call step,CC)
	$(Q)$(CCACHE) $(CC) -D_GNU_SOURCE $(SPDK_CFLAGS) -O1 -c -o $@ $<

$(BDEVPERF): $(BDEVPERF).o $(filter-out %/sode_tgt/main.o,$(TGT_OBJS))
	$(call link,$(SPDK_PREFIX)/lib/libspdk_conf.a $(TGT_LIBS))
