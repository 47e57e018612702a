# SPDX-License-Identifier: BSD-3-Clause

PROGRAM_UT := $(BUILD)/test/unit/program
PROGRAM_UT_OBJ := $(BUILD)/obj/test/unit/program
PROGRAM_UT_BINS := $(patsubst %.c,$(BUILD)/%,$(wildcard test/unit/program/*_ut.c))
PROGRAM_UT_SAMPLES := $(patsubst %,$(PROGRAM_UT)/samples_%.o,v1 v2 v3 v4 plain big_endian)

TEST_BINS += $(PROGRAM_UT_BINS)
TEST_DEPS += $(PROGRAM_UT_SAMPLES) $(addprefix $(PROGRAM_UT)/,faulty.o xrp.o)

$(PROGRAM_UT_BINS): $(PROGRAM_UT)/%: $(PROGRAM_UT_OBJ)/%.o $(PROGRAM_UT_OBJ)/support.o \
		$(PROGRAM_OBJS) $(addprefix $(BUILD)/obj/lib/util/,error.o thread.o)
	$(call link,$(PROGRAM_LIBS) -lcmocka)

$(PROGRAM_UT)/agreement_ut: $(PROGRAM_UT_OBJ)/generate.o $(PROGRAM_UT_OBJ)/interpret.o
$(PROGRAM_UT)/optimiser_ut: $(PROGRAM_UT_OBJ)/generate.o $(PROGRAM_UT_OBJ)/generate_loops.o
$(PROGRAM_UT)/optimiser_ut: private PROGRAM_LIBS += -Xlinker --wrap=sode_tool_start
$(PROGRAM_UT)/scans_ut: $(addprefix $(BUILD)/obj/lib/resubmit/,chunk.o failure.o)
$(PROGRAM_UT_OBJ)/interpret.o: $(UBPF_OBJ)

samples_flags_plain := -g0
samples_flags_big_endian := -target bpfeb

$(PROGRAM_UT_SAMPLES): $(PROGRAM_UT)/samples_%.o: test/unit/program/samples.bpf.c
	$(call step,BPF)
	$(Q)$(CLANG) $(BPF_CFLAGS) $(or $(samples_flags_$*),-mcpu=$*) -c -o $@ $<
