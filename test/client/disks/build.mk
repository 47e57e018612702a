# SPDX-License-Identifier: BSD-3-Clause

TEST_DEPS += $(BUILD)/test/client/disks/witness

$(BUILD)/test/client/disks/witness: $(BUILD)/obj/test/client/disks/witness.o \
		$(BUILD)/obj/test/client/support/model.o $(LAUNCH_OBJS) $(LIBSODE_A)
	$(call link,$(LIBSODE_LIBS) $(LAUNCH_LIBS))
