# SPDX-License-Identifier: BSD-3-Clause

all: $(BUILD)/bin/sode

$(BUILD)/bin/sode: $(call objects,app/sode) $(call objects,app/sode/doctor) $(KV_OBJS) \
		$(LAUNCH_OBJS) $(MODEL_OBJS) $(LIBSODE_A)
	$(call link,$(EXTENSION_EXPORTS) $(LAUNCH_LIBS) $(LIBSODE_LIBS) -lbpf -levent_extra -levent_core)

$(BUILD)/obj/app/sode/args.o: VERSION
$(BUILD)/obj/app/sode/args.o $(BUILD)/tidy/app/sode/args.c.ok: \
	private SODE_CPPFLAGS += -DSODE_VERSION_TEXT='"$(VERSION)"'

$(addprefix $(BUILD)/obj/app/sode/,kv_programs.o doctor/trial.o): $(BPF_OBJS)
