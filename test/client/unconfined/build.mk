# SPDX-License-Identifier: BSD-3-Clause
# sode_tgt without the first wall, for test_keys. Only this link has a way round confinement.

UNCONFINED_TGT := $(BUILD)/test/client/unconfined_tgt
UNCONFINED_OBJS := $(call objects,test/client/unconfined)

TEST_DEPS += $(UNCONFINED_TGT)

$(UNCONFINED_OBJS): $(UBPF_OBJ)

$(UNCONFINED_TGT): $(UNCONFINED_OBJS) $(TGT_OBJS)
	$(call link,$(TGT_LIBS) $(addprefix -Xlinker --wrap=,ubpf_compile_ex sode_tasks_start \
		sode_keys_reserve))
