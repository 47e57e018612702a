# SPDX-License-Identifier: BSD-3-Clause

all: $(BUILD)/libexec/sode_launch

$(BUILD)/libexec/sode_launch: $(call objects,app/sode_launch) $(LAUNCH_OBJS) \
		$(addprefix $(BUILD)/obj/lib/util/,error.o extension.o)
	$(call link,$(LAUNCH_LIBS) $(call spdk_libs,spdk_util))
