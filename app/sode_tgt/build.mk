# SPDX-License-Identifier: BSD-3-Clause

all: $(BUILD)/bin/sode_tgt

# Exported, so that a preloaded library can add a placement policy.
TGT_EXPORTS := -Wl,--export-dynamic-symbol=sode_policy_register

TGT_OBJS := $(call objects,app/sode_tgt) $(BDEV_OBJS) $(FILE_BDEV_OBJS) \
	$(MODEL_OBJS) $(RESUBMIT_OBJS) $(PROGRAM_OBJS) $(UTIL_OBJS)
TGT_LIBS := $(TGT_EXPORTS) -Wl,--wrap=io_uring_submit $(SPDK_TARGET_LIBS) $(PROGRAM_LIBS)

$(BUILD)/bin/sode_tgt: $(TGT_OBJS)
	$(call link,$(TGT_LIBS))
