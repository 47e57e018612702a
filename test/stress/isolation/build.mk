# SPDX-License-Identifier: BSD-3-Clause

TEST_DEPS += $(BUILD)/test/stress/prowl $(BUILD)/test/stress/isolation/soil.o

$(BUILD)/test/stress/prowl: $(call objects,test/stress/isolation) \
		$(call objects,test/client/support) $(LAUNCH_OBJS) $(LIBSODE_A)
	$(call link,$(LIBSODE_LIBS) $(LAUNCH_LIBS) -lcmocka -ljson-c)
