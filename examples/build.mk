# SPDX-License-Identifier: BSD-3-Clause

all: $(addprefix $(BUILD)/examples/,list_sum list_sum.o checksum checksum.o count_byte \
	count_byte.o last_line.o trie/route trie/trie_get.o)

EXAMPLE_LIBS = -L$(dir $(LIBSODE_SO)) -lsode -Wl,-rpath,'$$ORIGIN/../lib'

$(addprefix $(BUILD)/examples/,list_sum count_byte): $(BUILD)/examples/%: \
		$(BUILD)/obj/examples/%.o $(LIBSODE_SO)
	$(call link,$(EXAMPLE_LIBS))

$(BUILD)/examples/checksum: $(addprefix $(BUILD)/obj/examples/,checksum.o crc32_helper.o) \
		$(LIBSODE_SO)
	$(call link,$(EXAMPLE_LIBS))

$(BUILD)/examples/trie/route: $(BUILD)/obj/examples/trie/route.o $(LIBSODE_SO)
	$(call link_shared,$(CC),-lsode)

demo: all
	$(Q)examples/demo.sh $(BUILD)
