# SPDX-License-Identifier: BSD-3-Clause
# Each directory describes itself in a build.mk. mk/rules.mk has what they are written with.

BUILD ?= build
PREFIX ?= /usr/local

.PHONY: all clean demo test lint format uninstall
all:

clean:
	find $(BUILD) -mindepth 1 -maxdepth 1 ! -name config.mk -exec rm -rf {} +

# Through the environment, where a path may hold any character.
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export DESTDIR := $(DESTDIR)

uninstall:
	@mk/uninstall.sh

$(BUILD)/config.mk:
	@./configure --build-dir=$(BUILD)

ifneq ($(filter-out clean uninstall,$(or $(MAKECMDGOALS),all)),)
-include $(BUILD)/config.mk
endif

ifdef SPDK_DIR
VERSION := $(file < VERSION)

include mk/spdk.mk mk/rules.mk
# In dependency order: a fragment may use the variables of those before it.
include $(wildcard $(addsuffix /build.mk, lib/util lib/program lib/resubmit lib/stats lib/model \
	lib/sode_bdev lib/file_bdev lib/volume lib/client lib/launch bpf \
	lib/store lib/rocksdb lib/wiredtiger \
	app/sode_tgt app/sode app/sode_native app/sode_launch \
	python examples bench test))
include mk/install.mk mk/lint.mk
-include $(shell find $(BUILD) -name '*.d')
else
all demo test lint format install deb:
	@echo "error: ./configure did not finish" >&2; exit 1
endif
