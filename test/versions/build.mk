# SPDX-License-Identifier: BSD-3-Clause
# A client and a target of other wire versions.

VERSIONS_TEST := $(BUILD)/test/versions
OTHER_VERSIONS := $(BUILD)/obj/test/versions/other.o

TEST_DEPS += $(VERSIONS_TEST)/sode_tgt $(CLIENT_TEST)/peer_other

$(VERSIONS_TEST)/sode_tgt: $(OTHER_VERSIONS) $(filter-out %/resubmit/version.o,$(TGT_OBJS))
	$(call link,$(TGT_LIBS))

# Beside the programs that it loads.
$(CLIENT_TEST)/peer_other: $(OTHER_VERSIONS) $(PEER_OBJS) $(LIBSODE_A)
	$(call link,$(LIBSODE_LIBS))
