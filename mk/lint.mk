# SPDX-License-Identifier: BSD-3-Clause
# `make lint` checks all code, tests included, and `make format` formats it.

SOURCE_DIRS := app bench bpf examples include lib test
C_SOURCES = $(shell find $(SOURCE_DIRS) -name '*.c' -o -name '*.cc' -o -name '*.h')
SCRIPTS = configure .ci/run packaging/sode_rpc packaging/completion.bash \
	$(shell find mk examples test -name '*.sh')
# clang-tidy spends seconds on RocksDB's headers, so each of these folders is checked as one file.
UNIFIED := lib/rocksdb test/rocksdb
TIDY_SOURCES := $(filter-out $(wildcard $(UNIFIED:=/*.cc)), \
	$(shell find $(SOURCE_DIRS) -name '*.c' -o -name '*.cc'))
TIDY_STAMPS := $(UNIFIED:%=$(BUILD)/tidy/%.unified) $(TIDY_SOURCES:%=$(BUILD)/tidy/%.ok)

.PHONY: lint-tools lint-format lint-tidy lint-python lint-shell

lint: lint-format lint-tidy lint-python lint-shell lint-rust
lint-format lint-python lint-shell lint-rust format-rust: lint-tools

lint-tools:
	$(Q)[ $(CONFIG_INSTALL) = n ] || mk/packages.sh lint

lint-format:
	$(Q)clang-format-19 --dry-run -Werror $(C_SOURCES)

lint-tidy: $(TIDY_STAMPS)

TIDY_FLAGS = $(if $(filter %.bpf.c,$<),$(BPF_CFLAGS),$(CPPFLAGS) \
	$(if $(filter %.cc,$<),$(SODE_CXXFLAGS),$(SODE_CPPFLAGS)))

define tidy
$(call step,TIDY)
$(Q)SODE_CACHE=$(SODE_CACHE) CLANG=$(CLANG) BUILD=$(BUILD) mk/tidy.sh $@ $< $(TIDY_FLAGS)
endef

$(BUILD)/tidy/%.ok: % .clang-tidy mk/tidy.sh $(UBPF_OBJ) | lint-tools
	$(tidy)

$(BUILD)/tidy/%.unified: $(BUILD)/tidy/%/UnifiedSource.cc .clang-tidy mk/tidy.sh | lint-tools
	$(tidy)

# Only in a file of this name does the analyser follow what is included.
$(BUILD)/tidy/%/UnifiedSource.cc: %
	$(call step,LIST)
	$(Q)printf '#include "%s" // NOLINT(bugprone-suspicious-include)\n' $(wildcard $</*.cc) > $@

# mypy takes the types of PySpark and PyArrow from the tests' environment.
lint-python:
	$(Q)tools=$$($(call venv,lint))/bin && tests=$$($(call venv,test)) && \
		$$tools/ruff check --quiet && $$tools/ruff format --quiet --check && \
		$$tools/mypy --no-error-summary --python-executable $$tests/bin/python

lint-shell:
	$(Q)shellcheck --external-sources $(SCRIPTS)

format: format-rust
	$(Q)clang-format-19 -i $(C_SOURCES)
	$(Q)tools=$$($(call venv,lint))/bin && $$tools/ruff format --quiet
