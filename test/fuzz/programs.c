/* SPDX-License-Identifier: BSD-3-Clause */

#include "programs.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "sode/bpf.h"

#define PAGE 4096U
#define MARGIN 64U
#define LARGEST_ARENA (SODE_MAX_ARENA_PREFIX + PAGE)
#define ARENA_STRIDE (1U << 20)

static struct bpf_insn
repair_operand(struct bpf_insn insn)
{
	if (BPF_SRC(insn.code) == BPF_X) {
		insn.imm = 0;
	} else {
		insn.src_reg = 0;
	}
	return insn;
}

static struct bpf_insn
repair_control(struct bpf_insn insn, uint32_t at, uint32_t count)
{
	int16_t distance = (int16_t)((uint16_t)insn.off % count - at - 1);

	switch (BPF_OP(insn.code)) {
	case BPF_JA:
		return GOTO(distance);
	case BPF_CALL:
		return insn.imm & 1 ? CALL(distance)
				    : sode_insn(SODE_OP_CALL, 0, 0, 0, SODE_HELPER_PRINTF);
	case BPF_EXIT:
		return EXIT;
	default:
		insn.off = distance;
		return repair_operand(insn);
	}
}

/* Most instructions come out valid, and every valid one but a far jump can. */
static struct bpf_insn
repair(struct bpf_insn insn, uint32_t at, uint32_t count)
{
	insn.src_reg %= 11;
	insn.dst_reg %= sode_insn_is_access(insn) && !sode_insn_is_load(insn) ? 11 : 10;
	switch (BPF_CLASS(insn.code)) {
	case BPF_LD:
		return sode_insn(SODE_OP_WIDE, insn.dst_reg, 0, 0, insn.imm);
	case BPF_LDX:
		insn.imm = 0;
		return insn;
	case BPF_ST:
		return STORE_IMM(BPF_SIZE(insn.code), insn.dst_reg, insn.off, insn.imm);
	case BPF_STX:
		return sode_insn_is_atomic(insn)
			       ? insn
			       : STORE(BPF_SIZE(insn.code), insn.dst_reg, insn.off, insn.src_reg);
	case BPF_ALU:
	case BPF_ALU64:
		insn.off = insn.off >= 0 && insn.off <= 32 ? insn.off : 0;
		return BPF_OP(insn.code) == BPF_END ? insn : repair_operand(insn);
	default:
		return repair_control(insn, at, count);
	}
}

static struct listing *
repair_all(struct fuzz_input input)
{
	uint32_t count = MIN(input.left / sizeof(struct bpf_insn) + 1, SODE_MAX_INSNS);
	struct listing *listing = listing_start();
	bool is_half = false;

	for (uint32_t at = 0; at + 1 < count; at++) {
		struct bpf_insn insn;

		fuzz_take(&input, &insn, sizeof(insn));
		insn = is_half ? sode_insn(0, 0, 0, 0, insn.imm) : repair(insn, at, count);
		is_half = insn.code == SODE_OP_WIDE;
		APPEND(listing, insn);
	}
	return APPEND(listing, EXIT);
}

struct program
program_from(struct fuzz_input input)
{
	struct listing *listing;
	uint8_t form;

	fuzz_take(&input, &form, sizeof(form));
	form %= PROGRAM_FORMS;
	if (form == PROGRAM_VERBATIM) {
		return (struct program){form, input.next, input.left};
	}
	listing = form == PROGRAM_REPAIRED ? repair_all(input)
					   : generate_steered_program(input.next, input.left);
	return (struct program){form, listing, listing_size(listing)};
}

static void
seed_form(const void *head, size_t head_len, uint8_t form, const void *bytes, size_t len)
{
	uint8_t start[head_len + 1];

	*(uint8_t *)mempcpy(start, head, head_len) = form;
	fuzz_seed(start, sizeof(start), bytes, len);
}

void
program_seed(const void *head, size_t head_len)
{
	struct listing *listing = LISTING(
		COPY(2, 1), ADD(2, 8), LOAD(BPF_H, 3, 2, 0), STORE(BPF_DW, 10, -8, 3),
		ATOMIC(BPF_DW, BPF_ADD, 1, 16, 3), ADD_REG(0, 3), BRANCH(BPF_JNE, 3, 0, -6), EXIT);

	seed_form(head, head_len, PROGRAM_VERBATIM, listing, listing_size(listing));
	seed_form(head, head_len, PROGRAM_REPAIRED, listing->insns, 7 * sizeof(struct bpf_insn));
	for (uint64_t seed = 0; seed < 4;) {
		uint64_t choices[16], state = seed++;

		for (size_t i = 0; i < COUNT(choices); i++) {
			choices[i] = random_next(&state);
		}
		seed_form(head, head_len, PROGRAM_GENERATED, choices, sizeof(choices));
	}
}

/* Small numbers and pointers into the arena, so that accesses through them get somewhere. */
static void
fill(uint64_t *words, size_t count)
{
	uint64_t seed = 1;

	for (size_t i = 0; i < count; i++) {
		uint64_t word = random_next(&seed), small = (word >> 32) % (GENERATED_ARENA + 16);

		words[i] = i % 3 == 0 ? word : i % 3 == 1 ? small : SODE_ARENA_ORIGIN + small;
	}
}

static uint8_t *
map_arena(void)
{
	uint8_t *region =
		mmap(NULL, 2 * ARENA_STRIDE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	FUZZ_CHECK(region != MAP_FAILED);
	region += ARENA_STRIDE;
	FUZZ_CHECK(mprotect(region, LARGEST_ARENA + PAGE, PROT_READ | PROT_WRITE) == 0);
	return region + MARGIN;
}

static struct sode_outcome
run_within(const struct sode_code *code, const struct run *run, uint8_t *arena, uint8_t canary)
{
	static struct sode_console console;
	struct sode_outcome outcome;
	uint8_t margin[MARGIN];

	memset(margin, canary, MARGIN);
	memcpy(arena - MARGIN, margin, MARGIN);
	memcpy(mempcpy(arena, run->before, run->size), margin, MARGIN);
	console.len = console.truncated = 0;
	sode_code_run_printing(code, arena, run->size, RUN_FUEL, &console, &outcome);
	FUZZ_CHECK(memcmp(arena - MARGIN, margin, MARGIN) == 0);
	FUZZ_CHECK(memcmp(arena + run->size, margin, MARGIN) == 0);
	return outcome;
}

struct run
program_run(const struct sode_code *code)
{
	static uint64_t contents[LARGEST_ARENA / 8];
	static uint8_t *arenas[2];
	struct run run = {.size = MAX(sode_code_layout(code)->prefix_size, GENERATED_ARENA)};
	struct sode_outcome other;

	if (arenas[0] == NULL) {
		fill(contents, COUNT(contents));
		arenas[0] = map_arena();
		arenas[1] = map_arena() + MARGIN;
	}
	run.before = (const uint8_t *)contents;
	run.after = arenas[0];
	run.outcome = run_within(code, &run, arenas[0], 0x5a);
	other = run_within(code, &run, arenas[1], 0xa5);
	FUZZ_CHECK(other.exit == run.outcome.exit && other.value == run.outcome.value &&
		   other.fuel_used == run.outcome.fuel_used);
	FUZZ_CHECK(memcmp(arenas[0], arenas[1], run.size) == 0);
	return run;
}
