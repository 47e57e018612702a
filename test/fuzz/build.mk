# SPDX-License-Identifier: BSD-3-Clause
# Each NAME_fuzz.c is a libFuzzer program. What it uses is compiled again, with clang's sanitizers.

FUZZ := $(BUILD)/test/fuzz
FUZZ_BINS := $(patsubst test/fuzz/%,$(FUZZ)/%,$(basename $(wildcard test/fuzz/*_fuzz.c*)))
FUZZ_SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=undefined
# Only the product's branches guide the search.
FUZZ_FLAGS = $(WARNINGS) -O1 -gline-tables-only -fno-omit-frame-pointer $(FUZZ_SANITIZE) \
	$(if $(filter test/%,$<),,-fsanitize=fuzzer-no-link) -MMD -MP

# $(call fuzzed,SOURCES) is their objects.
fuzzed = $(patsubst %,$(FUZZ)/obj/%.o,$(basename $(wildcard $(1))))

TEST_DEPS += $(FUZZ_BINS)

$(FUZZ)/obj/%.o: %.c $(BUILD)/config.mk | $(UBPF_OBJ) fuzz-tools
	$(call step,FUZZ)
	$(Q)$(CCACHE) $(CLANG) $(SODE_CPPFLAGS) $(FUZZ_FLAGS) -c -o $@ $<

$(FUZZ)/obj/%.o: %.cc $(BUILD)/config.mk | fuzz-tools
	$(call step,FUZZ)
	$(Q)$(CCACHE) $(CLANG) -std=gnu++20 -I. -Iinclude $(FUZZ_FLAGS) -c -o $@ $<

# These compare no bytes of an input, and tracing their comparisons would double the time.
$(call fuzzed,$(addprefix lib/program/,confine.c flow.c inline.c code.c)): \
	private FUZZ_FLAGS += -fno-sanitize-coverage=trace-cmp

.PHONY: fuzz-tools
fuzz-tools:
	$(Q)[ $(CONFIG_INSTALL) = n ] || mk/packages.sh fuzz

$(FUZZ_BINS): $(FUZZ)/%: $(FUZZ)/obj/test/fuzz/%.o \
		$(call fuzzed,test/fuzz/fuzz.c test/fuzz/large_blocks.c lib/util/error.c)
	$(call step,LINK)
	$(Q)$(CLANG) --driver-mode=g++ $(FUZZ_SANITIZE) -fsanitize=fuzzer -Wl,-z,noexecstack -o $@ \
		-Wl,--wrap=calloc,--wrap=free $^ $(FUZZ_LIBS)

FUZZ_STORES := $(addprefix $(FUZZ)/,kv_fuzz page_fuzz rocksdb_fuzz wiredtiger_fuzz)
FUZZ_CHAINS := $(FUZZ_STORES) $(addprefix $(FUZZ)/,request_fuzz reply_fuzz)
FUZZ_PROGRAMS := $(FUZZ_CHAINS) $(addprefix $(FUZZ)/,object_fuzz printf_fuzz rewriter_fuzz prover_fuzz)

$(FUZZ_PROGRAMS): $(PROVER).o $(UBPF_OBJ) \
	$(call fuzzed,lib/program/*.c lib/util/thread.c test/unit/program/support.c)
$(FUZZ_PROGRAMS): private FUZZ_LIBS += $(PROGRAM_LIBS) -lcmocka -lcrypto -Wl,--wrap=sode_prove_once
$(filter-out %/prover_fuzz,$(FUZZ_PROGRAMS)): $(call fuzzed,test/fuzz/no_proof.c)
$(FUZZ)/rewriter_fuzz $(FUZZ)/prover_fuzz: \
	$(call fuzzed,test/fuzz/programs.c $(addprefix test/unit/program/,generate.c interpret.c))

$(FUZZ_CHAINS): $(call fuzzed,test/fuzz/chains.c \
	$(addprefix lib/resubmit/,chain.c extent_map.c failure.c pull.c trace.c wire.c)) | \
	$(BPF_OBJS) $(addprefix $(BUILD)/test/client/programs/,chatty.o errand.o)
$(FUZZ)/request_fuzz: $(call fuzzed,lib/stats/statement.c lib/stats/histogram.c \
	lib/resubmit/chunk.c lib/resubmit/scan_wire.c)
$(FUZZ)/request_fuzz: private FUZZ_LIBS += $(SPDK_PREFIX)/lib/libspdk_util.a

# The stores' programs, compiled natively.
$(FUZZ_STORES): $(call fuzzed,test/fuzz/store.c \
	$(addprefix bpf/,kv_*.c page_*.c rocksdb_*.c wiredtiger_*.c))
$(FUZZ)/rocksdb_fuzz: $(call fuzzed,lib/rocksdb/table.cc)
$(FUZZ)/rocksdb_fuzz: private FUZZ_LIBS += -lrocksdb

$(FUZZ)/volume_fuzz: $(call fuzzed,lib/volume/*.c lib/resubmit/extent_map.c \
	test/unit/volume/ram_disk.c)
$(FUZZ)/volume_fuzz: private FUZZ_LIBS += $(call spdk_libs,spdk_blob spdk_thread) -lcmocka
