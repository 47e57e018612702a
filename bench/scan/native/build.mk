# SPDX-License-Identifier: BSD-3-Clause
# The scan programs' native builds. They are for this CPU, so ccache does not keep them.

SCAN_NATIVE_OBJS := $(patsubst %,$(BUILD)/obj/bench/scan/native/by_%.o,cc clang)

$(SCAN_NATIVE_OBJS): $(BUILD)/obj/bench/scan/native/by_%.o: bench/scan/native/programs.c
	$(call step,CC)
	$(Q)$(if $(filter cc,$*),$(CC),$(CLANG)) $(SODE_CPPFLAGS) $(WARNINGS) -O3 -march=native -fPIE \
		-DTABLE=bench_scan_by_$* -MMD -MP -c -o $@ $<
	$(Q)objcopy --keep-global-symbol=bench_scan_by_$* $@
