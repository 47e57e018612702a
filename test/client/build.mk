# SPDX-License-Identifier: BSD-3-Clause
# Each test_*.c is a cmocka program. peer is a client that the Python tests direct.

CLIENT_TEST := $(BUILD)/test/client
CLIENT_TEST_BINS := $(patsubst %.c,$(BUILD)/%,$(wildcard test/client/test_*.c))
CLIENT_TEST_LIBS = $(LIBSODE_LIBS)
PEER_OBJS := $(addprefix $(BUILD)/obj/test/client/,peer.o support/model.o)

TEST_BINS += $(CLIENT_TEST_BINS)
TEST_DEPS += $(patsubst %.bpf.c,$(BUILD)/%.o,$(wildcard test/client/programs/*.bpf.c)) \
	$(CLIENT_TEST)/peer $(CLIENT_TEST)/peer_pausing $(CLIENT_TEST)/peer_shared

$(CLIENT_TEST_BINS): $(BUILD)/%: $(BUILD)/obj/%.o $(call objects,test/client/support) \
		$(LAUNCH_OBJS) $(LIBSODE_A)
	$(call link,$(CLIENT_TEST_LIBS) $(LAUNCH_LIBS) -lcmocka -ljson-c)

$(CLIENT_TEST)/test_allocation: private CLIENT_TEST_LIBS += $(addprefix -Xlinker --wrap=,malloc \
	calloc realloc aligned_alloc posix_memalign strdup mmap rte_malloc_socket rte_zmalloc_socket)

$(CLIENT_TEST)/test_spdk_app: private CLIENT_TEST_LIBS = $(PROGRAM_LIBS) $(STATS_LIBS) \
	$(call spdk_libs,spdk_event spdk_nvme spdk_blob spdk_sock_posix)

$(CLIENT_TEST)/peer: $(PEER_OBJS) $(LIBSODE_A)
	$(call link,$(LIBSODE_LIBS))

$(CLIENT_TEST)/peer_pausing: $(PEER_OBJS) $(BUILD)/obj/test/client/pause.o $(LIBSODE_A)
	$(call link,$(LIBSODE_LIBS) -Xlinker --wrap=sode_pool_transfer_message)

$(CLIENT_TEST)/peer_shared: $(PEER_OBJS) $(LIBSODE_SO)
	$(call link,-L$(BUILD)/lib -lsode -Xlinker -rpath='$$ORIGIN/../../lib')
