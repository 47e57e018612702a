# SPDX-License-Identifier: BSD-3-Clause
# It links the hop logic with its own sode_code_*(), in place of lib/program's.

# The compiler of users' programs must be the one whose sanitizer runtime is linked.
NATIVE_CC := $(if $(strip $(SANITIZE)),$(CC),gcc)
NATIVE_OBJS := $(call objects,app/sode_native) $(UTIL_OBJS) \
	$(addprefix $(BUILD)/obj/lib/resubmit/,chain.o failure.o placement.o pull.o trace.o) \
	$(addprefix $(BUILD)/obj/lib/program/,helper.o printf.o) \
	$(addprefix $(BUILD)/obj/app/sode/,$(addsuffix .o,args copy local native process pump \
		pull_options result text watch))
NATIVE_HEADERS := $(addprefix $(BUILD)/include/sode/,bpf.h bpf_pull.h)
# Without -no-pie, gcc 12's runtime crashes at random where the kernel has 32 bits of ASLR.
NATIVE_LIBS := $(EXTENSION_EXPORTS) -fsanitize=address,undefined -no-pie -lelf \
	$(addprefix -Xlinker --export-dynamic-symbol=,sode_native_call_ '__wrap___asan_*')

all: $(BUILD)/bin/sode_native

$(BUILD)/bin/sode_native: private CC := $(NATIVE_CC)
$(BUILD)/bin/sode_native: $(NATIVE_OBJS) | $(NATIVE_HEADERS)
	$(call link,$(NATIVE_LIBS))

$(BUILD)/obj/app/sode_native/compile.o: private SODE_CPPFLAGS += -DNATIVE_CC='"$(NATIVE_CC)"'

$(NATIVE_HEADERS): $(BUILD)/%: %
	$(call step,COPY)
	$(Q)cp $< $@
