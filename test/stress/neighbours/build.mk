# SPDX-License-Identifier: BSD-3-Clause
# cmocka programs for test_neighbours.py. Each takes a seed and a number of rounds.

NEIGHBOUR_TEST := $(BUILD)/test/stress/neighbours
NEIGHBOUR_TEST_BINS := $(addprefix $(NEIGHBOUR_TEST)/,hogs long_hops malformed media)

TEST_DEPS += $(NEIGHBOUR_TEST_BINS)

$(NEIGHBOUR_TEST_BINS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/obj/test/stress/neighbours/street.o \
		$(BUILD)/obj/bench/neighbours/neighbour.o $(RAW_OBJS) \
		$(call objects,test/client/support) $(LAUNCH_OBJS) $(LIBSODE_A) \
		| $(HOG) $(addprefix $(CLIENT_TEST)/programs/,walk.o script.o jobs.o quotients.o)
	$(call link,$(LIBSODE_LIBS) $(LAUNCH_LIBS) -lcmocka -ljson-c -lm)
