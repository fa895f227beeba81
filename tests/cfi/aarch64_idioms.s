// What hand-written code, linkers and JITs do, with the true CFI. Every derived rule must agree.

.macro function name
	.type \name, %function
\name:
	.cfi_startproc
.endm

.macro push_record size=16
	stp x29, x30, [sp, -\size]!
	.cfi_def_cfa_offset \size
	.cfi_offset x29, -\size
	.cfi_offset x30, 8 - \size
.endm

.macro pop_record size=16
	ldp x29, x30, [sp], \size
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
.endm

.macro grow bytes, instruction:vararg
	\instruction
	.cfi_adjust_cfa_offset \bytes
.endm

.macro return
	ret
	.cfi_endproc
.endm

	.arch armv8.5-a+memtag
	.text
function leaf
	grow 32, sub sp, sp, 32
	str x0, [sp, 8]
	grow -32, add sp, sp, 32
	return

function returns_before_its_frame
	cbnz x0, 1f
	ret
1:	grow 16, str x30, [sp, -16]!
	.cfi_offset x30, -16
	bl leaf
	grow -16, ldr x30, [sp], 16
	.cfi_restore x30
	return

function keeps_the_return_address_in_a_register
	mov x15, x30
	adr x30, leaf
	.cfi_register x30, x15
	ret x15
	.cfi_endproc

function signs
	pacibsp
	push_record
	blraaz x0
	pop_record
	autibsp
	return

function signs_as_v8_does
	mov x17, x30
	add x16, sp, 8
	pacib1716
	mov x30, x17
	pacia x30, x29
	push_record
	bl leaf
	pop_record
	retab
	.cfi_endproc

function large_frames
	grow 0x12000, sub sp, sp, 0x12, lsl 12
	mov x12, 0x4560
	movk x12, 0x123, lsl 16
	cmp x0, x1
	grow 0x1234560, sub sp, sp, x12
	orr x8, xzr, 0x1ff0
	grow 0x1ff0, sub sp, sp, x8
	mov x9, -0x1ff0
	grow -0x1ff0, sub sp, sp, x9
	grow -0x1234560, add sp, sp, x12
	grow -0x12000, add sp, sp, 0x12, lsl 12
	return

function saves_vectors_as_hotspot_does
	mov x8, -32
	grow 32, sub sp, sp, 32
	grow 32, st1 {v0.1d-v3.1d}, [sp], x8
	grow -32, ld1 {v0.1d-v3.1d}, [sp], 32
	grow -32, ld1 {v0.16b, v1.16b}, [sp], 32
	grow 32, stp q0, q1, [sp, -32]!
	grow -16, ldr q0, [sp], 16
	grow -16, ldp w0, w1, [sp], 16
	return

function tags_its_frame
	grow 32, st2g sp, [sp, -32]!
	grow -32, st2g sp, [sp], 32
	return

function realigns
	push_record
	mov x29, sp
	.cfi_def_cfa_register x29
	sub x9, sp, 112
	and sp, x9, -64
	bl leaf
	mov sp, x29
	pop_record
	return

// The literal would be "add sp, sp, 16" if it ran.
function has_a_literal_behind_a_call
	grow 16, str x30, [sp, -16]!
	.cfi_offset x30, -16
	ldr w1, 1f
	cbnz x0, 2f
	bl leaf
1:	.word 0x910043ff
2:	grow -16, ldr x30, [sp], 16
	.cfi_restore x30
	return

function has_a_call_that_does_not_return
	cbz x0, 1f
	.cfi_remember_state
	push_record
	bl leaf
	.cfi_restore_state
1:	mov x0, 1
	return

function has_a_switch
	grow 48, sub sp, sp, 48
	adr x1, 1f
	add x1, x1, w0, sxtb 2
	br x1
1:	mov x0, 1
	b 2f
	mov x0, 2
2:	grow -48, add sp, sp, 48
	return

veneer:
	ldr x0, [x0, 8]
	b behind_veneer

// No call shows the state in which the code behind the jump runs.
function has_a_veneer
	grow 48, sub sp, sp, 48
	adrp x0, leaf
	str x1, [sp]
	b veneer
behind_veneer:
	grow -48, add sp, sp, 48
	return

// The handler is reached from the first call, and follows the second, which does not return.
function saves_again_in_a_handler
	push_record 32
	bl leaf
	str x19, [sp, 16]
	.cfi_offset x19, -16
	mov x19, x0
	bl leaf
	str x19, [sp, 16]
	mov x19, x1
	ldr x19, [sp, 16]
	pop_record 32
	.cfi_restore x19
	return
