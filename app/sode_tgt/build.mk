# SPDX-License-Identifier: BSD-3-Clause

all: $(BUILD)/bin/sode_tgt

# Exported, so that a preloaded library can add a placement policy.
TGT_EXPORTS := -Wl,--export-dynamic-symbol=sode_policy_register

$(BUILD)/bin/sode_tgt: $(call objects,app/sode_tgt) $(BDEV_OBJS) $(FILE_BDEV_OBJS) \
		$(MODEL_OBJS) $(RESUBMIT_OBJS) $(PROGRAM_OBJS) $(UTIL_OBJS)
	$(call link,$(TGT_EXPORTS) $(SPDK_TARGET_LIBS) $(PROGRAM_LIBS))
