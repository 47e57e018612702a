# SPDX-License-Identifier: BSD-3-Clause

RUST := SODE_CACHE=$(SODE_CACHE) mk/rust.sh
PROVER := $(BUILD)/obj/lib/program/sode_prover
UBPF_DIR := $(BUILD)/obj/ubpf
# Making this also makes ubpf.h, so whatever includes that header depends on it.
UBPF_OBJ := $(UBPF_DIR)/ubpf.o

PROGRAM_OBJS := $(call objects,lib/program) $(PROVER).o $(UBPF_OBJ)
PROGRAM_LIBS := -lelf
SODE_CPPFLAGS += -isystem $(UBPF_DIR)

$(UBPF_OBJ): lib/program/prover/Cargo.lock mk/rust.sh
	$(call step,UBPF)
	$(Q)$(RUST) ubpf $(@D)

$(BUILD)/obj/lib/program/code.o: $(UBPF_OBJ)

$(PROVER): $(wildcard lib/program/prover/Cargo.* lib/program/prover/src/*.rs)
	$(call step,CARGO)
	$(Q)$(RUST) prover $@

# ./configure sets this, to nothing for a build without LLVM.
LLVM_CONFIG ?= $(shell command -v llvm-config-19)

ifneq ($(LLVM_CONFIG),)
OPTIMISER := $(BUILD)/obj/lib/program/sode_optimiser
OPTIMISER_OBJS := $(call objects,lib/program/optimiser)
LLVM_INCLUDES = -isystem $(shell $(LLVM_CONFIG) --includedir)

$(OPTIMISER_OBJS): private SODE_CPPFLAGS += $(LLVM_INCLUDES)
$(BUILD)/tidy/lib/program/optimiser/%: private SODE_CPPFLAGS += $(LLVM_INCLUDES)
# A sanitizer's memory would not fit in its limits.
$(OPTIMISER_OBJS) $(OPTIMISER): private SANITIZE :=

$(OPTIMISER): $(OPTIMISER_OBJS)
	$(call link,-s $(shell $(LLVM_CONFIG) --ldflags --libs) \
		-Xlinker -rpath=$(shell $(LLVM_CONFIG) --libdir) -lelf)
else
$(BUILD)/tidy/lib/program/optimiser/%.ok: ;
endif

$(PROVER).o: lib/program/images.S $(PROVER) $(OPTIMISER) $(BUILD)/config.mk
	$(call step,AS)
	$(Q)$(CC) -DPROVER='"$(PROVER)"' $(if $(OPTIMISER),-DOPTIMISER='"$(OPTIMISER)"') -c -o $@ $<

.PHONY: lint-rust format-rust
lint-rust format-rust:
	$(Q)$(RUST) $(@:-rust=)
