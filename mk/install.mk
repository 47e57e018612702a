# SPDX-License-Identifier: BSD-3-Clause
# `make install` and `make deb`, and the generated files that they ship.

# The bdevs, for another SPDK application. The two hooks mend how SPDK's target treats slow commands.
BDEV_A := $(BUILD)/lib/libsode_bdev.a
BDEV_A_LIBS := $(VFIO_WRAPS) -Xlinker --wrap=spdk_nvmf_subsystem_pause $(PROGRAM_LIBS) \
	$(STATS_LIBS) -luring

$(BDEV_A): $(BDEV_OBJS) $(FILE_BDEV_OBJS) $(MODEL_OBJS) $(STATS_OBJS) $(RESUBMIT_OBJS) \
		$(PROGRAM_OBJS) $(UTIL_OBJS) $(addprefix $(BUILD)/obj/app/sode_tgt/,pause.o vfio_memory.o)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

FILLED := $(patsubst %.in,$(BUILD)/%,$(wildcard packaging/*.pc.in packaging/*.cmake.in))

# pkg-config would drop a repeated -Xlinker.
comma := ,
$(FILLED): $(BUILD)/%: %.in VERSION mk/install.mk $(BUILD)/config.mk
	$(call step,FILL)
	$(Q)sed -e 's|@VERSION@|$(VERSION)|; s|@SANITIZE@|$(strip $(SANITIZE))|' \
		-e 's|@BDEV_LIBS@|$(subst -Xlinker ,-Wl$(comma),$(BDEV_A_LIBS))|' $< > $@

MAN_PAGES := $(BUILD)/man/man1/sode.1

$(MAN_PAGES): $(wildcard packaging/man/*.* include/sode/*.h) python/sode/rpc.py VERSION \
		$(addprefix $(BUILD)/bin/,sode sode_tgt sode_bench)
	$(call step,MAN)
	$(Q)rm -rf $(BUILD)/man && python3 -B packaging/man/generate.py $(BUILD)

LICENCES := $(BUILD)/licences

$(LICENCES): mk/licences.sh $(wildcard lib/program/prover/Cargo.*) $(BUILD)/config.mk
	$(call step,COPY)
	$(Q)SODE_CACHE=$(SODE_CACHE) mk/licences.sh $@.new $(SPDK_DIR) && rm -rf $@ && mv $@.new $@

all: $(BDEV_A) $(FILLED) $(MAN_PAGES) $(LICENCES)

.PHONY: install deb
install: all
	$(Q)mk/install.sh $(BUILD) $(SPDK_DIR) $(SHARED_FILES:$(BUILD)/%=%)

# dpkg-buildpackage litters its directory and writes to the parent, so it runs on a copy of debian/.
DEB_DIR ?= $(BUILD)/deb
deb: all
	$(Q)[ $(CONFIG_INSTALL) = n ] || mk/packages.sh deb
	$(Q)mkdir -p '$(DEB_DIR)' && work=$$(mktemp -d "$$(realpath '$(DEB_DIR)')/work.XXXXXX") && \
		trap 'rm -rf "$$work"' EXIT && cp -r debian "$$work" && cd "$$work" && \
		MAKEFLAGS= SODE_SOURCE=$(CURDIR) SODE_BUILD=$(BUILD) \
		dpkg-buildpackage --build=binary --no-sign --no-pre-clean
