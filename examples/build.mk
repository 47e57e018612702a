# SPDX-License-Identifier: BSD-3-Clause

all: $(addprefix $(BUILD)/examples/,list_sum list_sum.o checksum checksum.o)

EXAMPLE_LIBS = -L$(dir $(LIBSODE_SO)) -lsode -Wl,-rpath,'$$ORIGIN/../lib'

$(BUILD)/examples/list_sum: $(BUILD)/obj/examples/list_sum.o $(LIBSODE_SO)
	$(call link,$(EXAMPLE_LIBS))

$(BUILD)/examples/checksum: $(addprefix $(BUILD)/obj/examples/,checksum.o crc32_helper.o) \
		$(LIBSODE_SO)
	$(call link,$(EXAMPLE_LIBS))

demo: all
	$(Q)examples/demo.sh $(BUILD)
