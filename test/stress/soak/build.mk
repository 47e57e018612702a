# SPDX-License-Identifier: BSD-3-Clause
# A client that test_soak.py directs.

SOAK := $(BUILD)/test/stress/soak
TEST_DEPS += $(SOAK)/client $(SOAK)/add.o

$(SOAK)/client: $(call objects,test/stress/soak) $(BUILD)/obj/test/client/support/model.o \
		$(MEMORY_OBJ) $(LIBSODE_A)
	$(call link,$(LIBSODE_LIBS))
