# SPDX-License-Identifier: BSD-3-Clause

all: $(BUILD)/bin/sode_tgt

# Exported, so that an extension can add helpers and placement policies.
EXTENSION_EXPORTS := $(addprefix -Xlinker --export-dynamic-symbol=sode_,call_charge call_memory \
	helper_register last_error policy_register)

TGT_OBJS := $(call objects,app/sode_tgt) $(MEMORY_OBJ) $(BDEV_OBJS) $(FILE_BDEV_OBJS) \
	$(MODEL_OBJS) $(STATS_OBJS) $(RESUBMIT_OBJS) $(PROGRAM_OBJS) $(UTIL_OBJS) \
	$(SECURITY_OBJS) $(JSON_OBJS) $(EAL_OBJS)
VFIO_WRAPS := $(addprefix -Xlinker --wrap=,munmap vfu_run_ctx vfu_device_quiesced vfu_attach_ctx \
	vfu_destroy_ctx)
TGT_LIBS := $(EXTENSION_EXPORTS) $(VFIO_WRAPS) -Wl,--wrap=spdk_nvmf_subsystem_pause \
	-Wl,--wrap=io_uring_submit,--wrap=rte_free,--wrap=spdk_key_get_key,--wrap=spdk_thread_poll \
	$(SPDK_TARGET_LIBS) $(PROGRAM_LIBS) $(STATS_LIBS) $(EAL_LIBS) $(TLS_LIBS)

# For refusal.c.
TGT_LIBS += -Wl,--wrap=spdk_rpc_get_method_state_mask,--wrap=spdk_jsonrpc_client_get_response

$(BUILD)/bin/sode_tgt: $(TGT_OBJS)
	$(call link,$(TGT_LIBS))
