# SPDX-License-Identifier: BSD-3-Clause
# A client and a target of other wire versions, and a real earlier release.

VERSIONS_TEST := $(BUILD)/test/versions
OTHER_VERSIONS := $(BUILD)/obj/test/versions/other.o

TEST_DEPS += $(VERSIONS_TEST)/sode_tgt $(CLIENT_TEST)/peer_other

$(VERSIONS_TEST)/sode_tgt: $(OTHER_VERSIONS) $(filter-out %/resubmit/version.o,$(TGT_OBJS))
	$(call link,$(TGT_LIBS))

# Beside the programs that it loads.
$(CLIENT_TEST)/peer_other: $(OTHER_VERSIONS) $(PEER_OBJS) $(LIBSODE_A)
	$(call link,$(LIBSODE_LIBS))

# The last release. It is built from the history, with this build's SPDK.
RELEASE := 7f2f352
RELEASED := $(abspath $(BUILD))/released-$(RELEASE)
VERSIONS_NEEDS := bin/sode bin/sode_tgt lib/libsode.so test/client/peer test/client/programs/walk.o

$(RELEASED)/Makefile:
	$(Q)mkdir -p $(@D)/build && cp $(BUILD)/config.mk $(@D)/build
	$(Q)git archive --output=$(@D)/source.tar $(RELEASE) && tar -xf $(@D)/source.tar -C $(@D)

.PHONY: test-upgrade
test-upgrade: $(RELEASED)/Makefile $(addprefix $(BUILD)/,$(VERSIONS_NEEDS) bpf/stats64.o)
	$(Q)[ $(CONFIG_INSTALL) = n ] || mk/packages.sh test
	$(Q)MAKEFLAGS= $(MAKE) -C $(RELEASED) CONFIG_WERROR=n CFLAGS='-O0 -g0' \
		$(addprefix build/,$(VERSIONS_NEEDS))
	$(Q)$(call pytest,SODE_RELEASED=$(RELEASED)) test/versions/released.py $(PYTEST_ARGS)
