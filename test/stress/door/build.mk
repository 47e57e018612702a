# SPDX-License-Identifier: BSD-3-Clause

TEST_DEPS += $(BUILD)/test/stress/door/several

$(BUILD)/test/stress/door/several: $(BUILD)/obj/test/stress/door/several.o $(LIBSODE_SO)
	$(call link,-L$(BUILD)/lib -lsode -Xlinker -rpath='$$ORIGIN/../../../lib')
