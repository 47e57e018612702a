# SPDX-License-Identifier: BSD-3-Clause
# `make lint` checks all code, tests included, and `make format` formats it.

SOURCE_DIRS := app bench bpf examples include lib test
C_SOURCES = $(shell find $(SOURCE_DIRS) -name '*.c' -o -name '*.cc' -o -name '*.h')
SCRIPTS = configure .ci/run $(shell find mk examples test -name '*.sh')
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(shell find $(SOURCE_DIRS) -name '*.c' -o -name '*.cc'))
VENV := $(SODE_CACHE)/lint-$(shell sha256sum mk/lint-requirements.txt | cut -c 1-12)

.PHONY: lint-tools lint-format lint-tidy lint-python lint-shell

lint: lint-format lint-tidy lint-python lint-shell lint-rust
lint-format lint-python lint-shell lint-rust format-rust: lint-tools

lint-tools:
	$(Q)[ $(CONFIG_INSTALL) = n ] || mk/packages.sh lint

$(VENV)/.installed: | lint-tools
	@echo "==> Installing $$(grep -v '^#' mk/lint-requirements.txt | xargs) in $(VENV)"
	$(Q)/usr/bin/python3 -m venv --clear $(VENV)
	$(Q)$(VENV)/bin/pip install --quiet --requirement mk/lint-requirements.txt
	$(Q)touch $@

lint-format:
	$(Q)clang-format-19 --dry-run -Werror $(C_SOURCES)

lint-tidy: $(TIDY_STAMPS)

TIDY_FLAGS = $(if $(filter %.bpf.c,$<),$(BPF_CFLAGS),$(CPPFLAGS) \
	$(if $(filter %.cc,$<),$(SODE_CXXFLAGS),$(SODE_CPPFLAGS)))

$(BUILD)/tidy/%.ok: % .clang-tidy mk/tidy.sh $(UBPF_OBJ) | lint-tools
	$(call step,TIDY)
	$(Q)SODE_CACHE=$(SODE_CACHE) CLANG=$(CLANG) BUILD=$(abspath $(BUILD)) \
		mk/tidy.sh $@ $< $(TIDY_FLAGS)

lint-python: $(VENV)/.installed
	$(Q)$(VENV)/bin/ruff check --quiet
	$(Q)$(VENV)/bin/ruff format --quiet --check
	$(Q)$(VENV)/bin/mypy --no-error-summary

lint-shell:
	$(Q)shellcheck --external-sources $(SCRIPTS)

format: format-rust $(VENV)/.installed
	$(Q)clang-format-19 -i $(C_SOURCES)
	$(Q)$(VENV)/bin/ruff format --quiet
