# SPDX-License-Identifier: BSD-3-Clause

TEST_DEPS += $(BUILD)/test/stress/limits/asker

$(BUILD)/test/stress/limits/asker: $(BUILD)/obj/test/stress/limits/asker.o $(LIBSODE_SO)
	$(call link,-L$(BUILD)/lib -lsode -Xlinker -rpath='$$ORIGIN/../../../lib')
