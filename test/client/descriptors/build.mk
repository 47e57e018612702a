# SPDX-License-Identifier: BSD-3-Clause
# cmocka programs that test_descriptors.py runs, since it makes their file systems.

DESCRIPTOR_TESTS := $(addprefix $(BUILD)/test/client/fd_,calls guards races scan_reads scan_writes)

TEST_DEPS += $(DESCRIPTOR_TESTS)

$(DESCRIPTOR_TESTS): $(BUILD)/test/client/fd_%: $(BUILD)/obj/test/client/descriptors/%.o \
		$(BUILD)/obj/test/client/descriptors/site.o $(call objects,test/client/support) \
		$(LAUNCH_OBJS) $(LIBSODE_A)
	$(call link,$(LIBSODE_LIBS) $(LAUNCH_LIBS) -lcmocka -ljson-c)
