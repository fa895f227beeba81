// A library whose system calls are made by a function without a frame. Each label ending in
// "_returns" is a return address.
	.macro	function name
	.type	\name, %function
\name:	.cfi_startproc
	.endm

	.macro	end name
	.cfi_endproc
	.size	\name, . - \name
	.endm

	// The frame record is at the top, and the rule counts from it, as clang has it.
	.macro	calls name, callee, size=32
	function \name
	sub	sp, sp, #\size
	stp	x29, x30, [sp, #\size - 16]
	add	x29, sp, #\size - 16
	.cfi_def_cfa x29, 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	.ifc	\callee, pointer
	blr	x0
	.else
	bl	\callee
	.endif
\name\()_returns:
	.ifc	\name, mixed
	bl	leaf
	.endif
	brk	#0
	end	\name
	.endm

	.text
	.globl	exported_leaf, exported
	function leaf
	svc	#0
	ret
	end	leaf

	function exported_leaf
	svc	#0
	ret
	end	exported_leaf

	function jumper
	b	local
	end	jumper

	calls	local, leaf
	calls	exported, exported_leaf
	calls	directly, local
	calls	by_stub, exported
	calls	by_jump, jumper
	calls	by_pointer, pointer
	calls	small, leaf, 16
	calls	of_small, small
	calls	mixed, pointer
	calls	of_mixed, mixed

	function start
	.cfi_undefined x30
	blr	x0
start_returns:
	brk	#0
	end	start
