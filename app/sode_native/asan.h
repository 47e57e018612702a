/* SPDX-License-Identifier: BSD-3-Clause */

/* What is used of ASan's runtime. Its own headers come with a compiler, and not with each. */

#ifndef SODE_NATIVE_ASAN_H
#define SODE_NATIVE_ASAN_H

#include <stddef.h>

void __asan_poison_memory_region(const volatile void *start, size_t size);
void __asan_unpoison_memory_region(const volatile void *start, size_t size);
/* The first byte that is poisoned, or NULL. */
void *__asan_region_is_poisoned(void *start, size_t size);

void __asan_report_error(void *pc, void *bp, void *sp, void *address, int is_write, size_t size);
void *__asan_get_report_address(void);
/* 1 for a write. */
int __asan_get_report_access_type(void);
void __sanitizer_print_stack_trace(void);
void __sanitizer_set_death_callback(void (*callback)(void));

/* The runtime calls these. */
const char *__asan_default_options(void);
void __asan_on_error(void);

#endif
