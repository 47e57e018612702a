/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * ELF in, safe native code out.
 *
 *   ELF --sode_object_parse--> object --sode_object_bytecode--> bytes --sode_code_compile--> code
 *
 * Only the client parses ELF. The bytes are what travels to the target, and each side confines,
 * proves and compiles them for itself. Code that turns out hot is compiled again, by optimiser/.
 */

#ifndef SODE_PROGRAM_PROGRAM_H
#define SODE_PROGRAM_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SODE_MAX_OBJECT (16U << 20)
#define SODE_MAX_BYTECODE (256U << 10)

/*
 * An arena starts with the context. The program's constants, variables and stack frames follow,
 * up to `prefix_size`, and the rest is the caller's to lay out. The program sees the arena's byte
 * N at the pointer SODE_ARENA_ORIGIN + N, so that a null pointer faults.
 */
#define SODE_ARENA_ORIGIN 0x10000U
#define SODE_CONTEXT_SIZE 512U
#define SODE_MAX_ARENA_PREFIX (80U << 10)
#define SODE_MAX_ARENA (1U << 29)

/* Stands for the instruction in an error that concerns the whole program. */
#define SODE_NO_INSN UINT32_MAX

struct sode_object;
struct sode_code;

/* How a program is entered. */
enum sode_kind {
	SODE_KIND_CHAIN,
	/* The bytecode starts by taking the function's arguments from the context. */
	SODE_KIND_SCAN,
};

/*
 * Links the function `entry`, or the only global one if that is NULL, with the functions and data
 * that it uses. Messages start with `name`. Returns 0, -ENOEXEC, -E2BIG or -ENOMEM.
 */
int sode_object_parse(const char *name, const void *elf, size_t len, const char *entry,
		      enum sode_kind kind, struct sode_object **object);
void sode_object_free(struct sode_object *object);

/* The linked program, without debug information. The object owns the bytes. */
const void *sode_object_bytecode(const struct sode_object *object, size_t *len);

/* A short name for statistics, as in "get.o:lookup". */
void sode_object_label(const struct sode_object *object, char *buf, size_t size);

/*
 * Names an instruction of the bytecode, as in "get.o: instruction 41 (get.c:57)". Any other index
 * gives "get.o:". Thread-safe, and allocates nothing.
 */
void sode_object_locate(const struct sode_object *object, uint32_t insn, char *buf, size_t size);

/*
 * Confines, proves and compiles bytecode, trusting none of it. Thread-safe. It waits for a prover
 * process, so a reactor must not call it.
 *
 * Returns 0, -ENOEXEC, -E2BIG or -ENOMEM. On failure `*insn` is the instruction at fault or
 * SODE_NO_INSN, and the message reads on from what sode_object_locate() gives for it.
 */
int sode_code_compile(const void *bytecode, size_t len, struct sode_code **code, uint32_t *insn);
void sode_code_free(struct sode_code *code);

/* Makes the calling thread's proofs fail soon after `*stop` is set. NULL is allowed. */
void sode_prover_heed(const _Atomic bool *stop);

struct sode_code_layout {
	/* What a fresh arena holds just after the context. Everything else starts as zeros. */
	const void *image;
	uint32_t image_size;
	/* A multiple of 64, at most SODE_MAX_ARENA_PREFIX. */
	uint32_t prefix_size;
	/* If it calls a service: how many places a run can begin at. Otherwise 0. */
	uint32_t entry_count;
};

const struct sode_code_layout *sode_code_layout(const struct sode_code *code);

/*
 * Helpers are bound when the code is compiled, and it compiles even if some are missing. Returns 0
 * if none is. Otherwise it fails with -ENOSYS as compiling does, calling this process `side`.
 */
int sode_code_check_helpers(const struct sode_code *code, const char *side, uint32_t *insn);

bool sode_code_calls_helpers(const struct sode_code *code);
bool sode_code_prints(const struct sode_code *code);
/* In what may be a loop, or in hundreds of places. A division takes far longer than its fuel. */
bool sode_code_divides_often(const struct sode_code *code);

/* From the best down. All give the same outcomes, fuel and arenas. */
enum sode_compiler {
	/* LLVM once the code is hot, and uBPF's JIT until then. */
	SODE_COMPILER_LLVM,
	SODE_COMPILER_JIT,
	/* uBPF's interpreter. */
	SODE_COMPILER_NONE,
};

/* Keeps the code from any better compiler. Call it before anything else uses the code. */
void sode_code_restrict(struct sode_code *code, enum sode_compiler best);

/* Whether this was built with LLVM. */
bool sode_has_optimiser(void);

/*
 * Asks for the code to be optimised, if it may be. Runs that start once that is done use the
 * result. Any thread may call it, any number of times, and it does not wait.
 */
void sode_code_optimise(struct sode_code *code);
bool sode_code_is_optimised(const struct sode_code *code);

/*
 * The same, and waits, so a reactor must not call it. Returns 0; -ENOTSUP if the code is restricted
 * or the build has no LLVM; -E2BIG past the optimiser's limits; -ENOEXEC; or -ENOMEM.
 */
int sode_code_await_optimised(struct sode_code *code);

struct sode_code_report {
	/* Of the bytecode, and once its calls are inlined and its checks are added. */
	uint32_t insn_count;
	uint32_t confined_count;
	/* Confining and proving, and then uBPF's JIT. */
	uint64_t prove_ns;
	uint64_t jit_ns;
	/* These are 0 unless it is optimised. The time includes starting the optimiser. */
	uint64_t optimise_ns;
	uint32_t unchecked_loops;
};

struct sode_code_report sode_code_report(const struct sode_code *code);

#define SODE_CONSOLE_SIZE 4096

/* What a task has written with sode_printf(). */
struct sode_console {
	uint32_t len;
	bool truncated;
	char text[SODE_CONSOLE_SIZE];
};

enum sode_exit {
	SODE_EXIT_RETURN,
	SODE_EXIT_BAD_READ,
	SODE_EXIT_BAD_WRITE,
	SODE_EXIT_NO_FUEL,
	/* A helper asked for bytes outside the arena. */
	SODE_EXIT_BAD_CALL,
	SODE_EXIT_NO_HELPER,
	/* A service has ended the run, which can go on later. */
	SODE_EXIT_PAUSE,
};

struct sode_outcome {
	enum sode_exit exit;
	/* Unless it returned: the instruction of the bytecode that stopped. */
	uint32_t insn;
	/* What the program returned, the pointer of its bad access, or the missing helper. */
	uint64_t value;
	/* The width of that access. */
	uint64_t width;
	uint32_t fuel_used;
};

/*
 * Runs the program once, with the context as its argument. It touches only `arena[0, size)`, where
 * `arena` is aligned to 64 and `size` is from `prefix_size` to SODE_MAX_ARENA. The outcome and the
 * arena afterwards depend on nothing but the arguments and the helpers. Thread-safe, and allocates
 * nothing, except that the run which makes the code hot calls sode_code_optimise(). What the
 * program prints is added to `console`, unless that is NULL.
 */
void sode_code_run_printing(const struct sode_code *code, void *arena, uint32_t size, uint32_t fuel,
			    struct sode_console *console, struct sode_outcome *outcome);

/*
 * Is told when a run enters and leaves the generated code. In between, the thread holds no lock and
 * touches only the arena and its stack, so a signal may suspend the run, or end it for good.
 */
struct sode_watch {
	void (*enter)(struct sode_watch *watch);
	void (*leave)(struct sode_watch *watch);
};

/* sode_code_run(), telling `watch` unless that is NULL. */
void sode_code_run_watched(const struct sode_code *code, void *arena, uint32_t size, uint32_t fuel,
			   struct sode_watch *watch, struct sode_outcome *outcome);

/* The helpers with these numbers are not the process's, but those of whoever runs the code. */
#define SODE_FIRST_SERVICE 4097U
#define SODE_LAST_SERVICE 4099U

/* A call of a helper leaves the code and enters it again, and takes far longer than its fuel. */
#define SODE_HELPER_WEIGHT 32

struct sode_call;

struct sode_service {
	/* As a sode_helper_fn. It may set the call's `exit` to SODE_EXIT_PAUSE. */
	uint64_t (*serve)(struct sode_service *service, struct sode_call *call, uint32_t number,
			  const uint64_t args[5]);
	/* Where the run begins, below `entry_count`: 0, or what a pause has left here. */
	uint32_t entry;
};

/*
 * sode_code_run_printing(), with a service. After a pause, the arena and `entry` are all of the
 * program's state. Whatever any helper charges counts SODE_HELPER_WEIGHT times.
 */
void sode_code_run_served(const struct sode_code *code, void *arena, uint32_t size, uint32_t fuel,
			  struct sode_console *console, struct sode_service *service,
			  struct sode_outcome *outcome);

static inline void
sode_code_run(const struct sode_code *code, void *arena, uint32_t size, uint32_t fuel,
	      struct sode_outcome *outcome)
{
	sode_code_run_printing(code, arena, size, fuel, NULL, outcome);
}

#endif
