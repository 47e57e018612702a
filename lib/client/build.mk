# SPDX-License-Identifier: BSD-3-Clause
# libsode.so carries its own SPDK. libsode.a is for a program that links SPDK itself.

LIBSODE_OBJS := $(call objects,lib/client) $(call objects,lib/client/scan) \
	$(call objects,lib/client/fd) \
	$(VOLUME_OBJS) $(RESUBMIT_OBJS) $(PROGRAM_OBJS) \
	$(STATS_OBJS) $(UTIL_OBJS) $(SECURITY_OBJS) $(EAL_OBJS)
LIBSODE_LIBS := $(SPDK_CLIENT_LIBS) $(PROGRAM_LIBS) $(STATS_LIBS) $(EAL_LIBS) $(TLS_LIBS) -luring
LIBSODE_A := $(BUILD)/lib/libsode.a
LIBSODE_SO := $(BUILD)/lib/libsode.so

all: $(LIBSODE_A) $(LIBSODE_SO)

$(LIBSODE_A): $(LIBSODE_OBJS)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

# It is never unloaded, since DPDK leaves a thread running.
$(LIBSODE_SO).0: $(LIBSODE_OBJS) $(call objects,lib/client/shared) lib/client/libsode.map
	$(call step,LINK)
	$(Q)$(CC) $(SODE_LDFLAGS) $(LDFLAGS) -shared -o $@ \
		-Wl,-soname,$(@F),--version-script=lib/client/libsode.map,-z,nodelete \
		-Wl,--wrap=rte_eal_cleanup \
		$(LIBSODE_OBJS) $(LIBSODE_LIBS) $(call objects,lib/client/shared)

$(LIBSODE_SO): $(LIBSODE_SO).0
	$(Q)ln -sf $(<F) $@
