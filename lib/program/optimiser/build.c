/* SPDX-License-Identifier: BSD-3-Clause */

/* Instructions and marks that take several calls of LLVM's to build. */

#include <llvm-c/DebugInfo.h>
#include <string.h>

#include "program/optimiser/optimiser.h"

LLVMValueRef
sode_build_intrinsic(LLVMBuilderRef builder, const char *name, LLVMValueRef first,
		     LLVMValueRef second_or_null)
{
	LLVMValueRef caller = LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder));
	LLVMValueRef args[] = {first, second_or_null};
	LLVMTypeRef type = LLVMTypeOf(first);
	LLVMValueRef callee = LLVMGetIntrinsicDeclaration(
		LLVMGetGlobalParent(caller), LLVMLookupIntrinsicID(name, strlen(name)), &type, 1);

	return LLVMBuildCall2(builder, LLVMGlobalGetValueType(callee), callee, args,
			      second_or_null != NULL ? 2 : 1, "");
}

void
sode_mark_odds(LLVMValueRef branch, bool likely, uint32_t odds)
{
	LLVMValueRef weights[] = {
		LLVMMDString("branch_weights", strlen("branch_weights")),
		LLVMConstInt(LLVMInt32Type(), likely ? odds : 1, false),
		LLVMConstInt(LLVMInt32Type(), likely ? 1 : odds, false),
	};

	LLVMSetMetadata(branch, LLVMGetMDKindID("prof", strlen("prof")), LLVMMDNode(weights, 3));
}

void
sode_mark_loop_cold(LLVMValueRef jump)
{
	static const char name[] = "llvm.loop.disable_nonforced";
	LLVMContextRef context = LLVMGetGlobalContext();
	LLVMMetadataRef text = LLVMMDStringInContext2(context, name, strlen(name));
	LLVMMetadataRef parts[] = {LLVMTemporaryMDNode(context, NULL, 0),
				   LLVMMDNodeInContext2(context, &text, 1)};
	LLVMMetadataRef mark = LLVMMDNodeInContext2(context, parts, 2);

	/* A loop's mark starts with itself. */
	LLVMMetadataReplaceAllUsesWith(parts[0], mark);
	LLVMSetMetadata(jump, LLVMGetMDKindID("llvm.loop", strlen("llvm.loop")),
			LLVMMetadataAsValue(context, mark));
}
