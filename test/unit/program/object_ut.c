/* SPDX-License-Identifier: BSD-3-Clause */

/* Loading ELF objects, and what the messages say. */

#include "sode/bpf.h"
#include "support.h"

static void
assert_not_parsed(const void *elf, size_t len, const char *entry, int rc, const char *text)
{
	struct sode_object *object = NULL;

	assert_int_equal(sode_object_parse("p.o", elf, len, entry, SODE_KIND_CHAIN, &object), rc);
	assert_memory_equal(sode_last_error(), "p.o: ", 5);
	assert_error_has(text);
	assert_null(object);
}

static void
assert_file_not_parsed(const char *name, const char *entry, int rc, const char *text)
{
	size_t len;
	void *elf = read_built(name, &len);

	assert_not_parsed(elf, len, entry, rc, text);
	free(elf);
}

static void
assert_located(const struct sode_object *object, uint32_t insn, const char *expected)
{
	char where[128];

	sode_object_locate(object, insn, where, sizeof(where));
	assert_string_equal(where, expected);
}

static void
each_kind_of_wrong_file_has_its_own_message(void **state)
{
	static const char source[] = "int main(void) { return 0; }";

	assert_not_parsed(NULL, 0, NULL, -ENOEXEC, "empty");
	assert_not_parsed(source, sizeof(source), NULL, -ENOEXEC, "not an ELF file");
	assert_file_not_parsed("object_ut", NULL, -ENOEXEC, "not an eBPF object");
	assert_file_not_parsed("samples_big_endian.o", NULL, -ENOEXEC, "big-endian");
}

static void
an_object_cut_anywhere_is_called_truncated(void **state)
{
	size_t len;
	void *elf = read_built("xrp.o", &len);

	while (--len >= 4) {
		assert_not_parsed(elf, len, NULL, -ENOEXEC, "truncated");
	}
	free(elf);
}

static void
a_damaged_object_is_refused_or_linked(void **state)
{
	static const char *const entries[] = {"spell_from_tables", "nest_frames",
					      "count_in_variables"};
	size_t len, refused = 0;
	uint8_t *elf = read_built("samples_v3.o", &len);
	uint64_t seed = 1;

	for (size_t at = 0; at < len; at++) {
		uint8_t original = elf[at];
		struct sode_object *object = NULL;
		char where[128];

		elf[at] = random_next(&seed) >> 40;
		if (sode_object_parse("p.o", elf, len, entries[at % COUNT(entries)],
				      SODE_KIND_CHAIN, &object) == 0) {
			sode_object_locate(object, at % 32, where, sizeof(where));
			assert_memory_equal(where, "p.o:", 4);
		} else {
			assert_memory_equal(sode_last_error(), "p.o: ", 5);
			refused++;
		}
		sode_object_free(object);
		elf[at] = original;
	}
	assert_in_range(refused, 1, len - 1);
	free(elf);
}

static void
the_entry_is_the_only_global_function_or_the_named_one(void **state)
{
	assert_file_not_parsed(
		"samples_v3.o", NULL, -ENOEXEC,
		"several global functions, such as 'sort_and_search' and 'sum_varints'");
	assert_file_not_parsed("samples_v3.o", "absent", -ENOEXEC, "no function 'absent'");
}

static void
an_object_in_xrps_style_runs(void **state)
{
	struct sode_object *object = parse_built("xrp.o", NULL);
	struct sode_code *code = compile_object(object);
	uint8_t *arena = arena_create(code, 1024);
	struct bpf_sode *context = (struct bpf_sode *)arena;
	uint64_t data = SODE_ARENA_ORIGIN + 1000;
	struct sode_outcome outcome;

	memcpy(&context->data, &data, sizeof(data));
	arena[1000] = 77;
	sode_code_run(code, arena, 1024, 100, &outcome);
	assert_int_equal(outcome.exit, SODE_EXIT_RETURN);
	assert_int_equal(context->next_addr[0], 77);
	assert_int_equal(sode_code_layout(code)->prefix_size, SODE_CONTEXT_SIZE);
	arena_destroy(arena, 1024);
	sode_code_free(code);
	sode_object_free(object);
}

static void
what_cannot_be_linked_is_refused_by_name(void **state)
{
	assert_file_not_parsed("faulty.o", "use_missing_variable", -ENOEXEC,
			       "(faulty.bpf.c:500) uses the undefined symbol 'missing_variable'");
	assert_file_not_parsed("faulty.o", "use_missing_function", -ENOEXEC,
			       "undefined symbol 'missing_function'");
	assert_file_not_parsed("faulty.o", "use_map", -ENOEXEC, "the map 'counters'");
	assert_file_not_parsed("faulty.o", "use_old_map", -ENOEXEC, "the map 'old_counters'");
	assert_file_not_parsed("faulty.o", "use_function_address", -ENOEXEC, "address of 'peek'");
}

static void
objects_and_their_data_are_bounded(void **state)
{
	size_t len;
	void *elf = read_built("xrp.o", &len), *padded = calloc(1, SODE_MAX_OBJECT + 1);

	if (padded == NULL) {
		abort();
	}
	assert_not_parsed(memcpy(padded, elf, len), SODE_MAX_OBJECT + 1, NULL, -E2BIG, "16 MiB");
	assert_file_not_parsed("faulty.o", "use_huge_variable", -E2BIG, "past 64 KiB");
	free(padded);
	free(elf);
}

static void
zeroed_variables_and_debug_information_do_not_travel(void **state)
{
	struct sode_object *debug = parse_built("samples_v3.o", "count_in_variables");
	struct sode_object *plain = parse_built("samples_plain.o", "count_in_variables");
	size_t debug_len, plain_len;
	const struct sode_bytecode_header *header = sode_object_bytecode(debug, &debug_len);

	assert_memory_equal(header, sode_object_bytecode(plain, &plain_len), debug_len);
	assert_int_equal(debug_len, plain_len);
	assert_int_equal(header->data_size, 16 + 2048);
	assert_in_range(header->image_size, 1, 16);
	sode_object_free(plain);
	sode_object_free(debug);
}

static void
check_refusal(const char *entry, const char *line, const char *text)
{
	struct sode_object *object = parse_built("faulty.o", entry);
	struct sode_code *code;
	char where[128];
	uint32_t insn;
	size_t len;
	const void *bytecode = sode_object_bytecode(object, &len);

	assert_int_equal(sode_code_compile(bytecode, len, &code, &insn), -ENOEXEC);
	assert_error_has(text);
	sode_object_locate(object, insn, where, sizeof(where));
	assert_non_null(strstr(where, line));
	sode_object_free(object);
}

static void
a_refusal_names_the_source_line(void **state)
{
	check_refusal("call_helper", "instruction 0 (faulty.bpf.c:300)", "calls unknown helper 5");
	check_refusal("recurse", "(faulty.bpf.c:400)", "makes a recursive call");
}

static void
check_fault(const char *entry, enum sode_exit exit, const char *where)
{
	struct sode_object *object = parse_built("faulty.o", entry);
	struct sode_code *code = compile_object(object);
	struct sode_outcome outcome = run_with(code, 4096, 100, 0);

	assert_int_equal(outcome.exit, exit);
	assert_located(object, outcome.insn, where);
	sode_code_free(code);
	sode_object_free(object);
}

/* The callee follows the entry in the bytecode, but is the first function of its own section. */
static void
a_fault_is_numbered_within_its_section(void **state)
{
	check_fault("write_stray", SODE_EXIT_BAD_WRITE,
		    "faulty.o: instruction 2 (faulty.bpf.c:200)");
	check_fault("read_in_callee", SODE_EXIT_BAD_READ,
		    "faulty.o: instruction 0 (faulty.bpf.c:100)");
}

static void
without_debug_information_a_location_names_the_function(void **state)
{
	struct sode_object *object = parse_built("samples_plain.o", "nest_frames");
	size_t len;
	const struct sode_bytecode_header *header = sode_object_bytecode(object, &len);
	char where[128];

	assert_located(object, 3, "samples_plain.o: instruction 3");
	sode_object_locate(object, header->insn_count - 1, where, sizeof(where));
	assert_non_null(strstr(where, " (in hash_text)"));
	assert_located(object, header->insn_count, "samples_plain.o:");
	assert_located(object, SODE_NO_INSN, "samples_plain.o:");
	sode_object_free(object);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_of_wrong_file_has_its_own_message),
		cmocka_unit_test(an_object_cut_anywhere_is_called_truncated),
		cmocka_unit_test(a_damaged_object_is_refused_or_linked),
		cmocka_unit_test(the_entry_is_the_only_global_function_or_the_named_one),
		cmocka_unit_test(an_object_in_xrps_style_runs),
		cmocka_unit_test(what_cannot_be_linked_is_refused_by_name),
		cmocka_unit_test(objects_and_their_data_are_bounded),
		cmocka_unit_test(zeroed_variables_and_debug_information_do_not_travel),
		cmocka_unit_test(a_refusal_names_the_source_line),
		cmocka_unit_test(a_fault_is_numbered_within_its_section),
		cmocka_unit_test(without_debug_information_a_location_names_the_function),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
