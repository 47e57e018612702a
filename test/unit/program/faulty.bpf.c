/* SPDX-License-Identifier: BSD-3-Clause */

/* Entries that are refused or that fault. The #line marks keep the expected messages stable. */

#define NOINLINE __attribute__((noinline))

extern int missing_variable;
extern int missing_function(void);

struct {
	int type;
} counters __attribute__((section(".maps")));

static volatile struct {
	int type;
} old_counters __attribute__((section("maps")));

static volatile char huge[(64 << 10) + 1] __attribute__((section(".bss.huge")));

static NOINLINE long
peek(const long *pointer)
{
#line 100
	return *pointer;
}

__attribute__((section("stray"))) long
read_in_callee(long **pointers)
{
	return peek(pointers[0]) + 1;
}

__attribute__((section("write"))) long
write_stray(short **pointers)
{
#line 200
	*pointers[0] = 1;
	return 0;
}

__attribute__((section("helper"))) long
call_helper(void)
{
#line 300
	return ((long (*)(void))5)();
}

static NOINLINE long
fibonacci(long n)
{
#line 400
	return n < 2 ? n : fibonacci(n - 1) * fibonacci(n - 2) + 1;
}

long
recurse(const long *n)
{
	return fibonacci(*n);
}

long
use_missing_variable(void)
{
#line 500
	return missing_variable;
}

long
use_missing_function(void)
{
	return missing_function();
}

long
use_map(void)
{
	return counters.type;
}

long
use_old_map(void)
{
	return old_counters.type;
}

long
use_function_address(void)
{
	return (long)peek;
}

long
use_huge_variable(const int *index)
{
	return huge[*index];
}
