# SPDX-License-Identifier: BSD-3-Clause

all: $(BUILD)/bin/sode

$(BUILD)/bin/sode: $(call objects,app/sode) $(KV_OBJS) $(LAUNCH_OBJS) $(MODEL_OBJS) \
		$(LIBSODE_A)
	$(call link,$(EXTENSION_EXPORTS) $(LAUNCH_LIBS) $(LIBSODE_LIBS) -lbpf)

$(BUILD)/obj/app/sode/kv_programs.o: $(BPF_OBJS)
$(BUILD)/obj/app/sode/kv_programs.o: private SODE_CPPFLAGS += -DBPF_DIR='"$(BUILD)/bpf"'
