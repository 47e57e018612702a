# SPDX-License-Identifier: BSD-3-Clause

# It runs the sode_tgt beside it, and loads its programs from ../bpf.
$(BUILD)/bin/sode_bench: $(call objects,bench) $(call objects,bench/kv) \
		$(call objects,bench/dispatch) $(KV_OBJS) $(LAUNCH_OBJS) $(LIBSODE_A) \
		| $(BUILD)/bin/sode_tgt $(BPF_OBJS) $(BUILD)/bench/dispatch/heavy_get.o
	$(call link,$(LIBSODE_LIBS) $(LAUNCH_LIBS) -ljson-c -lm)

all: $(BUILD)/bin/sode_bench
