/* SPDX-License-Identifier: BSD-3-Clause */

/* Reads proved code from standard input, and writes machine code for this CPU. See protocol.h. */

#include <llvm-c/Analysis.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "program/optimiser/optimiser.h"

/* As the prover's: it gives way to a reactor on the same core, but is not starved by it. */
#define NICENESS 5

#define COMBINE "instcombine<no-verify-fixpoint>"

/* Makes counters and invariants plain to see, and gives loops the form that loops.h describes. */
#define TIDYING                                                                                    \
	"function(mem2reg,adce,early-cse," COMBINE ",simplifycfg,loop-mssa(licm),gvn," COMBINE     \
	",adce,simplifycfg,loop-simplify,lcssa)"

#define OPTIMISING "always-inline,default<O3>"

void
sode_give_up(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	_exit(1);
}

void *
sode_allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (memory == NULL) {
		sode_give_up("out of memory");
	}
	return memory;
}

static void
lower_limit(int resource, rlim_t most)
{
	struct rlimit limit = {0};

	getrlimit(resource, &limit);
	limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, most);
	if (setrlimit(resource, &limit) != 0) {
		sode_give_up("it cannot limit itself: %m");
	}
}

static void
limit_self(void)
{
	lower_limit(RLIMIT_CPU, SODE_OPTIMISER_CPU_SECONDS);
	lower_limit(RLIMIT_DATA, (rlim_t)SODE_OPTIMISER_MIB << 20);
	lower_limit(RLIMIT_CORE, 0);
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* The warning that matters is of a stack frame past its bound. */
static void
diagnose(LLVMDiagnosticInfoRef info, void *unused)
{
	if (LLVMGetDiagInfoSeverity(info) <= LLVMDSWarning) {
		sode_give_up("%s", LLVMGetDiagInfoDescription(info));
	}
}

static LLVMTargetMachineRef
this_machine(void)
{
	static const char *const options[] = {
		"sode_optimiser",
		/* A loop's fuel is worked out after it, and takes no lanes of its vectors. */
		"-replexitval=always",
		/* Narrow inputs fill a vector, even if they are summed more widely. */
		"-vectorizer-maximize-bandwidth",
		/* On Skylake and its kin, a jump across such a boundary is decoded anew each time.
		 */
		"-x86-branches-within-32B-boundaries",
	};
	const char *triple = LLVMGetDefaultTargetTriple();
	LLVMTargetRef target;
	char *message;

	LLVMInitializeNativeTarget();
	LLVMInitializeNativeAsmPrinter();
	LLVMParseCommandLineOptions(sizeof(options) / sizeof(options[0]), options, NULL);
	if (LLVMGetTargetFromTriple(triple, &target, &message)) {
		sode_give_up("%s", message);
	}
	return LLVMCreateTargetMachine(target, triple, LLVMGetHostCPUName(),
				       LLVMGetHostCPUFeatures(), LLVMCodeGenLevelAggressive,
				       LLVMRelocPIC, LLVMCodeModelSmall);
}

/*
 * On Intel's CPUs LLVM uses half of AVX-512's width, because the whole slows the clock of Skylake
 * and its kin. Those are the ones that lack VBMI2.
 */
static void
widen_vectors(LLVMModuleRef module)
{
	for (LLVMValueRef function = LLVMGetFirstFunction(module); function != NULL;
	     function = LLVMGetNextFunction(function)) {
		if (!LLVMIsDeclaration(function)) {
			LLVMAddTargetDependentFunctionAttr(function, "prefer-vector-width", "512");
		}
	}
}

static void
transform(LLVMModuleRef module, LLVMTargetMachineRef machine, const char *passes)
{
	LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
	LLVMErrorRef error;
	char *message;

	if (LLVMVerifyModule(module, LLVMReturnStatusAction, &message)) {
		sode_give_up("%s", message);
	}
	LLVMPassBuilderOptionsSetSLPVectorization(options, true);
	error = LLVMRunPasses(module, passes, machine, options);
	if (error != NULL) {
		sode_give_up("%s", LLVMGetErrorMessage(error));
	}
}

static struct sode_unit
read_program(void)
{
	static struct bpf_insn insns[SODE_MAX_CONFINED];
	struct sode_optimiser_request request;

	if (fread(&request, sizeof(request), 1, stdin) != 1 || request.count > SODE_MAX_CONFINED ||
	    fread(insns, sizeof(insns[0]), request.count, stdin) != request.count) {
		sode_give_up("the program did not arrive");
	}
	return sode_lift(&request, insns);
}

int
main(void)
{
	struct sode_optimiser_reply reply = {.magic = SODE_OPTIMISER_MAGIC};
	LLVMTargetMachineRef machine;
	LLVMMemoryBufferRef object;
	struct sode_unit unit;
	const void *code;
	char *message;

	limit_self();
	LLVMContextSetDiagnosticHandler(LLVMGetGlobalContext(), diagnose, NULL);
	machine = this_machine();
	unit = read_program();
	LLVMSetTarget(unit.module, LLVMGetTargetMachineTriple(machine));
	LLVMSetModuleDataLayout(unit.module, LLVMCreateTargetDataLayout(machine));

	transform(unit.module, machine, TIDYING);
	sode_peel_loops(&unit);
	transform(unit.module, machine, TIDYING);
	reply.unchecked_loops = sode_uncheck_loops(&unit);
	if (__builtin_cpu_supports("avx512vbmi2")) {
		widen_vectors(unit.module);
	}
	transform(unit.module, machine, OPTIMISING);
	if (LLVMTargetMachineEmitToMemoryBuffer(machine, unit.module, LLVMObjectFile, &message,
						&object)) {
		sode_give_up("%s", message);
	}
	code = sode_place(object, &reply);
	fwrite(&reply, sizeof(reply), 1, stdout);
	fwrite(code, 1, reply.size, stdout);
	/* LLVM's destructors would only take time. */
	_exit(fflush(stdout) != 0);
}
