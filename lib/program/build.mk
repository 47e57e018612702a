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

$(PROVER).o: lib/program/prover_image.S $(PROVER)
	$(call step,AS)
	$(Q)$(CC) -DPROVER='"$(PROVER)"' -c -o $@ $<

.PHONY: lint-rust format-rust
lint-rust format-rust:
	$(Q)$(RUST) $(@:-rust=)
