# SPDX-License-Identifier: BSD-3-Clause
# power_tgt is sode_tgt with a disk whose power can be cut. clerk is a client that tests direct.

VOLUME_STRESS := $(BUILD)/test/stress/volume
TEST_DEPS += $(addprefix $(VOLUME_STRESS)/,power_tgt clerk back.o)

$(VOLUME_STRESS)/power_tgt: $(BUILD)/obj/test/stress/volume/power_bdev.o $(TGT_OBJS)
	$(call link,$(TGT_LIBS))

$(VOLUME_STRESS)/clerk: $(BUILD)/obj/test/stress/volume/clerk.o $(LIBSODE_SO)
	$(call link_shared,$(CC),-lsode)
