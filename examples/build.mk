# SPDX-License-Identifier: BSD-3-Clause

all: $(BUILD)/examples/list_sum $(BUILD)/examples/list_sum.o

EXAMPLE_LIBS = -L$(dir $(LIBSODE_SO)) -lsode -Wl,-rpath,'$$ORIGIN/../lib'

$(BUILD)/examples/list_sum: $(BUILD)/obj/examples/list_sum.o $(LIBSODE_SO)
	$(call link,$(EXAMPLE_LIBS))

demo: all
	$(Q)examples/demo.sh $(BUILD)
