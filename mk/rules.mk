# SPDX-License-Identifier: BSD-3-Clause
# Flags and rules for every build.mk. `make V=1` shows the commands.

MAKEFLAGS += --no-builtin-rules --jobs=$(shell nproc)
.DELETE_ON_ERROR:
.SECONDARY:

Q := $(if $(V),,@)
# $(call step,VERB) starts a recipe: it announces the target and makes its directory.
step = @printf '  %-5s %s\n' $(1) $(@:$(BUILD)/%=%); mkdir -p $(@D)

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wno-unused-parameter -Wstrict-prototypes
ifeq ($(CONFIG_WERROR),y)
WARNINGS += -Werror
endif

SANITIZE := $(if $(filter y,$(CONFIG_ASAN)),-fsanitize=address -fno-omit-frame-pointer) \
	$(if $(filter y,$(CONFIG_UBSAN)),-fsanitize=undefined -fno-sanitize-recover=undefined)

# A sanitizer's report needs only line numbers, and -O2 would double the time to compile its checks.
OPTIMIZE := $(if $(filter y,$(CONFIG_DEBUG)),-O0 -g,-DNDEBUG $(if $(strip $(SANITIZE)),-O1 -g1,-O2 -g))

# Clones share objects, whose debugging information may therefore name another clone's directory.
CCACHE := $(if $(filter y,$(CONFIG_CCACHE)),CCACHE_DIR=$(SODE_CACHE)/ccache CCACHE_NOHASHDIR=1 ccache)

SODE_CPPFLAGS = -std=gnu11 -D_GNU_SOURCE -I. -Iinclude -Ilib $(SPDK_CFLAGS)
SODE_CFLAGS = $(WARNINGS) -Wmissing-prototypes $(SANITIZE) $(OPTIMIZE) -fPIC \
	-fno-semantic-interposition -fstack-protector-strong -pthread
SODE_CXXFLAGS = -std=gnu++20 -I. -Iinclude $(filter-out %-prototypes,$(SODE_CFLAGS))
SODE_LDFLAGS = $(SANITIZE) -pthread -Wl,--as-needed,-z,relro,-z,now,-z,noexecstack
BPF_CFLAGS = $(WARNINGS) -O2 -g -target bpf -mcpu=v3 -I. -Iinclude -fdebug-prefix-map=$(CURDIR)=.

# $(call objects,DIR) is the objects of the C in DIR, leaving out eBPF programs (*.bpf.c).
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %.bpf.c,$(wildcard $(1)/*.c)))
cxx_objects = $(patsubst %.cc,$(BUILD)/obj/%.o,$(wildcard $(1)/*.cc))

# $(call venv,NAME) is a command that prints a virtual environment's directory, as mk/venv.sh does.
venv = { [ $(CONFIG_INSTALL) = n ] || mk/packages.sh venv; } && SODE_CACHE=$(SODE_CACHE) mk/venv.sh $(1)

# $(call link,LIBS) is a recipe that links the objects and archives among the prerequisites.
define link
$(call step,LINK)
$(Q)$(CC) $(SODE_LDFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(1)
endef

# $(call link_shared,COMPILER,LIBS) is the same for what uses the shared libraries in BUILD/lib.
define link_shared
$(call step,LINK)
$(Q)$(1) $(SODE_LDFLAGS) $(LDFLAGS) -o $@ $(filter $(BUILD)/obj/%.o,$^) -L$(BUILD)/lib \
	'-Wl,-rpath,$$ORIGIN/$(shell realpath -m --relative-to=$(@D) $(BUILD)/lib)' $(2)
endef

$(BUILD)/obj/%.o: %.cc $(BUILD)/config.mk
	$(call step,CXX)
	$(Q)$(CCACHE) $(CXX) $(CPPFLAGS) $(SODE_CXXFLAGS) $(CXXFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.o: %.c $(BUILD)/config.mk
	$(call step,CC)
	$(Q)$(CCACHE) $(CC) $(SODE_CPPFLAGS) $(CPPFLAGS) $(SODE_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# DIR/NAME.bpf.c becomes BUILD/DIR/NAME.o.
$(BUILD)/%.o: %.bpf.c $(BUILD)/config.mk
	$(call step,BPF)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MMD -MP -c -o $@ $<
