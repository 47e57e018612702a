# SPDX-License-Identifier: BSD-3-Clause

TEST_DEPS += $(BUILD)/test/stress/restart/survivor

$(BUILD)/test/stress/restart/survivor: $(call objects,test/stress/restart) \
		$(BUILD)/obj/test/client/support/model.o $(LIBSODE_A)
	$(call link,$(LIBSODE_LIBS))
