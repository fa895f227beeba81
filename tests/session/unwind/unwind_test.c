#include "tests/session/unwind/unwind_world.h"

#define ENTRY_STATE BYTES(DW_CFA_nop)
#define RBP_FRAME BYTES(DW_CFA_def_cfa, RBP, 16, DW_CFA_offset + RBP, 2)
#define AARCH64_FRAME                                                                              \
	BYTES(DW_CFA_def_cfa_offset, 32, DW_CFA_offset + X29, 4, DW_CFA_offset + X30, 3)

static void saved_and_kept_registers_reach_the_caller(void **state)
{
	(void)state;
	for (int swap = 0; swap < 2; swap++) {
		world_begin(EM_X86_64, swap);
		uint64_t leaf =
			add_function(BYTES(DW_CFA_def_cfa_offset, 16, DW_CFA_offset + RBP, 2));
		uint64_t by_rbp = add_function(RBP_FRAME);
		uint64_t by_rbx = add_function(BYTES(DW_CFA_def_cfa, RBX, 8));
		uint64_t root = add_outermost();

		set_register(RBX, SP + 80);
		world.stack[0] = SP + 32, world.stack[1] = by_rbp;
		world.stack[5] = by_rbx, world.stack[10] = root;
		assert_stack(STACK_END_NO_CALLER, leaf, by_rbp - 1, by_rbx - 1, root - 1);
	}
}

static void a_call_clobbers_the_other_registers(void **state)
{
	(void)state;
	world_begin(EM_X86_64, false);
	uint64_t leaf = add_function(ENTRY_STATE), root = add_outermost();
	uint64_t by_rax = add_function(BYTES(DW_CFA_def_cfa, RAX, 8));

	set_register(RAX, SP + 8);
	world.stack[0] = by_rax, world.stack[1] = root;
	assert_stack(STACK_END_NO_CALLER, by_rax, root - 1);
	assert_stack(STACK_END_NO_RULE, leaf, by_rax - 1);
}

static void registers_come_from_registers_and_values(void **state)
{
	(void)state;
	world_begin(EM_X86_64, false);
	/* Like vfork, it has popped its return address. It has also exchanged rbx and rbp. */
	uint64_t leaf = add_function(BYTES(DW_CFA_def_cfa_offset, 0, DW_CFA_register, RIP, RDI,
					   DW_CFA_register, RBX, RBP, DW_CFA_register, RBP, RBX));
	uint64_t second =
		add_function(BYTES(DW_CFA_def_cfa, RBP, 8, DW_CFA_val_offset_sf, RBP, 0x7e,
				   DW_CFA_val_expression, RBX, 2, DW_OP_breg0 + RBX, 8));
	uint64_t third = add_function(BYTES(DW_CFA_def_cfa, RBP, 8));
	uint64_t fourth = add_function(BYTES(DW_CFA_def_cfa, RBX, 8)), root = add_outermost();

	set_register(RDI, second), set_register(RBX, SP + 16), set_register(RBP, SP + 64);
	world.stack[2] = third, world.stack[5] = fourth, world.stack[9] = root;
	assert_stack(STACK_END_NO_CALLER, leaf, second - 1, third - 1, fourth - 1, root - 1);
}

static void a_popped_register_holds_its_value(void **state)
{
	(void)state;
	world_begin(EM_X86_64, false);
	uint64_t leaf = add_function(BYTES(DW_CFA_offset + RBP, 2));
	uint64_t caller = add_function(RBP_FRAME), root = add_outermost();

	set_register(RBP, SP + 32);
	world.stack[0] = caller, world.stack[5] = root;
	assert_stack(STACK_END_NO_CALLER, leaf, caller - 1, root - 1);
}

static void a_return_overrules_cfi_that_ignores_the_epilogue(void **state)
{
	(void)state;
	world_begin(EM_X86_64, false);
	uint64_t leaf = add_function(RBP_FRAME), caller = add_function(RBP_FRAME);
	uint64_t root = add_outermost();

	put_code(leaf, BYTES(0xc3));
	/* The same byte at the end of a call is no instruction. */
	put_code(caller - 5, BYTES(0xe8, 0, 0, 0, 0xc3));
	set_register(RBP, SP + 32);
	world.stack[0] = caller, world.stack[1] = leaf, world.stack[5] = root;
	assert_stack(STACK_END_NO_CALLER, caller - 1, caller - 1, root - 1);
	assert_stack(STACK_END_NO_CALLER, leaf, caller - 1, root - 1);
}

static void a_call_can_end_its_function(void **state)
{
	(void)state;
	world_begin(EM_X86_64, false);
	uint64_t leaf = add_function(ENTRY_STATE), end = add_outermost() + FUNCTION_SIZE / 2;

	world.stack[0] = end;
	assert_stack(STACK_END_NO_CALLER, leaf, end - 1);
}

static void each_end_has_its_reason(void **state)
{
	(void)state;
	world_begin(EM_X86_64, false);
	uint64_t leaf = add_function(ENTRY_STATE), data = add_outermost();
	uint64_t by_rbp = add_function(RBP_FRAME);

	world.mappings[1].executable = false;
	world.stack[0] = leaf;
	assert_stack(STACK_END_NULL_RETURN, leaf, leaf - 1);
	world.stack[1] = 0x1234;
	assert_stack(STACK_END_BAD_RETURN, leaf, leaf - 1);
	world.stack[1] = data;
	assert_stack(STACK_END_BAD_RETURN, leaf, leaf - 1);
	/* A frame that is its own caller. */
	set_register(RBP, SP + 32);
	world.stack[4] = SP + 32, world.stack[5] = by_rbp;
	assert_stack(STACK_END_BAD_RETURN, by_rbp, by_rbp - 1);
	world.stack_size = 15;
	assert_stack(STACK_END_COPY, leaf, leaf - 1);
	world.capacity = 1;
	assert_stack(STACK_END_LIMIT, leaf);
	assert_stack(STACK_END_NO_CALLER, data);
}

static void registers_can_be_missing(void **state)
{
	(void)state;
	world_begin(EM_X86_64, false);
	uint64_t leaf = add_function(ENTRY_STATE), by_rbp = add_function(RBP_FRAME);

	world.stack[0] = by_rbp;
	world.register_mask = 1 << 7 | 1 << 8;
	assert_stack(STACK_END_NO_RULE, leaf, by_rbp - 1);
	world.register_mask = 1 << 8;
	assert_stack(STACK_END_NO_RULE, leaf);
	world.register_mask = 0xff;
	unwind_from(leaf);
	assert_int_equal(world.depth, 0);
}

static void the_frame_pointer_must_be_believable(void **state)
{
	(void)state;
	world_begin(EM_X86_64, false);
	uint64_t bare = add_function(NO_BYTES), root = add_outermost();
	const uint64_t unbelievable[] = {0, SP - 16, SP + 17, SP + 64, SP + (1 << 30)};

	world.stack[2] = SP + 32, world.stack[3] = bare, world.stack[5] = root;
	set_register(RBP, SP + 16);
	assert_stack(STACK_END_NO_CALLER, bare, bare - 1, root - 1);
	assert_stack(STACK_END_NO_CALLER, 0x999, bare - 1, root - 1);
	assert_null(world.frames[0].mapping);
	for (size_t i = 0; i < COUNT_OF(unbelievable); i++) {
		world.stack[2] = unbelievable[i];
		assert_stack(STACK_END_NO_RULE, bare, bare - 1);
	}
	world.stack[2] = SP + sizeof(world.stack);
	assert_stack(STACK_END_COPY, bare, bare - 1);
}

static void a_prologue_without_cfi_keeps_its_caller(void **state)
{
	(void)state;
	world_begin(EM_X86_64, false);
	uint64_t leaf = add_function(NO_BYTES), caller = add_function(NO_BYTES);
	uint64_t root = add_outermost();

	put_code(leaf, BYTES(0x55, 0x48, 0x89, 0xe5));
	set_register(RBP, SP + 32);
	world.stack[0] = caller, world.stack[5] = root;
	assert_stack(STACK_END_NO_CALLER, leaf, caller - 1, root - 1);
	world.stack[0] = SP + 32, world.stack[1] = caller;
	assert_stack(STACK_END_NO_CALLER, leaf + 1, caller - 1, root - 1);
	/* Bytes that lead nowhere give way to the frame pointer. */
	assert_stack(STACK_END_NO_CALLER, leaf, root - 1);
}

static void a_signal_frame_gives_an_interrupted_caller(void **state)
{
	(void)state;
	world_begin(EM_X86_64, false);
	uint64_t handler = add_function(ENTRY_STATE), root = add_outermost();
	uint64_t trampoline =
		add_any_function(BYTES(DW_CFA_def_cfa_expression, 3, DW_OP_breg0 + RSP, 0,
				       DW_OP_deref, DW_CFA_expression, RIP, 2, DW_OP_breg0 + RSP, 8,
				       DW_CFA_expression, RAX, 2, DW_OP_breg0 + RSP, 16),
				 true);
	uint64_t first_byte = add_function(BYTES(DW_CFA_def_cfa, RAX, 8)) - FUNCTION_SIZE / 2;

	world.stack[0] = trampoline, world.stack[2] = first_byte, world.stack[8] = root;
	world.stack[1] = world.stack[3] = SP + 64;
	assert_stack(STACK_END_NO_CALLER, handler, trampoline, first_byte, root - 1);
	world.stack[1] = world.stack[3] = SP - 0x100000;
	assert_stack(STACK_END_COPY, handler, trampoline, first_byte);
	world.stack[1] = SP;
	assert_stack(STACK_END_BAD_RETURN, handler, trampoline);
}

static void rules_are_cached_by_image_and_position(void **state)
{
	(void)state;
	world_begin(EM_X86_64, false);
	uint64_t old = add_function(ENTRY_STATE), bare = add_function(NO_BYTES);
	uint64_t root = add_outermost();

	world.stack[0] = bare, world.stack[1] = root;
	assert_stack(STACK_END_NO_RULE, old, bare - 1);
	/* The function moves, and another takes its address. */
	add_function(BYTES(DW_CFA_def_cfa_offset, 16));
	world.mappings[3].start = world.mappings[0].start;
	world.mappings[3].end = world.mappings[0].end;
	world.mappings[0].start += 0x1000, world.mappings[0].end += 0x1000;
	assert_stack(STACK_END_NO_CALLER, old, root - 1);
	assert_stack(STACK_END_NO_RULE, old + 0x1000, bare - 1);
	assert_int_equal(world.images[0].lookups, 1);
	assert_int_equal(world.images[1].lookups, 1);
}

static void the_link_register_serves_once_and_is_stripped(void **state)
{
	(void)state;
	world_begin(EM_AARCH64, false);
	uint64_t leaf = add_function(ENTRY_STATE), caller = add_function(AARCH64_FRAME);
	uint64_t root = add_outermost(), signature = UINT64_C(0x5a) << 48;

	set_register(X30, caller | signature);
	world.stack[1] = root | signature;
	assert_stack(STACK_END_NO_CALLER, leaf, caller - 1, root - 1);
	set_register(X30, leaf);
	unwind_from(leaf);
	assert_int_equal(world.depth, 2);
}

static void a_frame_record_leaves_the_stack_pointer_open(void **state)
{
	(void)state;
	world_begin(EM_AARCH64, false);
	uint64_t bare = add_function(NO_BYTES), with_record = add_function(AARCH64_FRAME);
	uint64_t without = add_function(BYTES(DW_CFA_def_cfa_offset, 16, DW_CFA_offset + X30, 2));
	uint64_t root = add_outermost();

	set_register(X29, SP);
	world.stack[0] = SP + 64, world.stack[1] = with_record;
	world.stack[2] = world.stack[3] = bare; /* locals that look like return addresses */
	world.stack[9] = without, world.stack[12] = root;
	assert_stack(STACK_END_NO_CALLER, bare, with_record - 1, without - 1, root - 1);
	world.stack[1] = without;
	assert_stack(STACK_END_NO_RULE, bare, without - 1);
}

/* As in HotSpot's interpreter, the CFA is read from the slot below the frame record. */
#define INTERPRETED_FRAME                                                                          \
	BYTES(DW_CFA_def_cfa_expression, 3, DW_OP_breg0 + X29, 0x78, DW_OP_deref,                  \
	      DW_CFA_expression, X29, 2, DW_OP_breg0 + X29, 0, DW_CFA_expression, X30, 2,          \
	      DW_OP_breg0 + X29, 8)

static void an_interpreted_frame_may_lie_above_its_callers_stack_pointer(void **state)
{
	(void)state;
	world_begin(EM_AARCH64, false);
	uint64_t interpreter = add_function(INTERPRETED_FRAME), bare = add_function(NO_BYTES);
	uint64_t compiled = add_function(AARCH64_FRAME), root = add_outermost();

	put_code(interpreter - 4, BYTES(0x00, 0x01, 0x3f, 0xd6)); /* blr x8 */
	set_register(X29, SP + 32);
	world.stack[3] = SP - 64, world.stack[4] = SP + 96, world.stack[5] = interpreter;
	world.stack[11] = SP + 128, world.stack[13] = compiled, world.stack[17] = root;
	assert_stack(STACK_END_NO_CALLER, interpreter, interpreter - 1, compiled - 1, root - 1);
	/* Such a rule also serves where a frame record has left the stack pointer open. */
	assert_stack(STACK_END_NO_CALLER, bare, interpreter - 1, compiled - 1, root - 1);
}

static void a_caller_may_keep_its_return_address_in_a_register(void **state)
{
	enum {
		X19 = 19
	};

	(void)state;
	world_begin(EM_AARCH64, false);
	uint64_t leaf = add_function(ENTRY_STATE), root = add_outermost();
	uint64_t stub = add_function(BYTES(DW_CFA_register, X30, X19));

	set_register(X30, stub);
	set_register(X19, root);
	assert_stack(STACK_END_NO_CALLER, leaf, stub - 1, root - 1);
	set_register(X19, stub);
	assert_stack(STACK_END_BAD_RETURN, leaf, stub - 1);
}

/* The JIT of an interpreter whose frames were read, such as CPython's. */
static void nameless_code_returns_to_the_interpreter_by_link_register_or_record(void **state)
{
	(void)state;
	world_begin(EM_AARCH64, false);
	uint64_t jit = add_function(NO_BYTES), interpreter = add_function(AARCH64_FRAME);
	uint64_t root = add_outermost();
	struct read_run run = {.anchor = SP + 80, .frame_count = 1};

	world.mappings[0].kind = MAPPING_MEMORY;
	world.read_stack =
		&(struct read_stack){.head.interpreter = interpreter, .runs = {&run, 1, 1}};
	put_code(interpreter - 4, BYTES(0x00, 0x01, 0x3f, 0xd6)); /* blr x8 */
	put_code(root - 4, BYTES(0x00, 0x01, 0x3f, 0xd6));
	world.stack[9] = root;
	set_register(X29, SP + 64);
	set_register(X30, interpreter);
	assert_stack(STACK_END_NO_CALLER, jit, interpreter - 1, root - 1);
	/* Both registers now hold something else. */
	world.stack[2] = SP + 64, world.stack[3] = interpreter;
	set_register(X29, 1);
	set_register(X30, jit);
	assert_stack(STACK_END_NO_CALLER, jit, interpreter - 1, root - 1);
	run.anchor = SP + 96;
	assert_stack(STACK_END_NO_RULE, jit);
}

static void lazy_binding_keeps_the_stack_pointer_right(void **state)
{
	(void)state;
	world_begin(EM_AARCH64, false);
	uint64_t binder = add_function(BYTES(DW_CFA_offset_extended_sf, X30, 0x7f));
	uint64_t plt = add_function(NO_BYTES), caller = add_function(AARCH64_FRAME);
	uint64_t root = add_outermost();

	put_code(plt, BYTES(0xf0, 0x7b, 0xbf, 0xa9, 0xf0, 0x00, 0x00, 0xf0, 0x11, 0xfe, 0x47, 0xf9,
			    0x10, 0xe2, 0x3f, 0x91, 0x20, 0x02, 0x1f, 0xd6));
	set_register(X30, caller);
	world.stack[1] = root;
	assert_stack(STACK_END_NO_CALLER, plt, caller - 1, root - 1);
	world.stack[1] = caller, world.stack[3] = root;
	for (uint64_t offset = 4; offset <= 16; offset += 4)
		assert_stack(STACK_END_NO_CALLER, plt + offset, caller - 1, root - 1);
	assert_stack(STACK_END_NO_CALLER, binder, caller - 1, root - 1);
}

static void random_input_never_gives_a_frame_outside_code(void **state)
{
	uint64_t seed = 1;
	size_t deepest = 0;

	(void)state;
	for (int round = 0; round < 4000; round++) {
		uint64_t functions[4];

		world_begin(round % 2 ? EM_X86_64 : EM_AARCH64, false);
		for (size_t i = 0; i < COUNT_OF(functions); i++) {
			/* Small numbers are operators, registers and offsets alike. */
			uint64_t random = next_random(&seed) & 0x0f1f0f9f070f0f1f;
			struct span instructions = {(const uint8_t *)&random,
						    next_random(&seed) % 9};

			functions[i] = add_any_function(instructions, round % 8 < 2);
		}
		for (size_t i = 0; i < STACK_WORDS + 33; i++) {
			uint64_t random = next_random(&seed);
			uint64_t word =
				random & 4 ? functions[random % 4] : SP + (random >> 57) * 8;

			*(i < 33 ? &world.registers[i] : &world.stack[i - 33]) = word;
		}
		world.stack_size = next_random(&seed) % sizeof(world.stack);
		unwind_from(functions[0]);
		assert_in_range(world.depth, 1, MAX_FRAMES);
		for (size_t i = 0; i < world.depth; i++) {
			assert_non_null(world.frames[i].mapping);
			assert_ptr_equal(world.frames[i].mapping,
					 world_mapping_at(world.frames[i].address));
		}
		deepest = max_u64(deepest, world.depth);
	}
	assert_true(deepest > 4);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(saved_and_kept_registers_reach_the_caller),
		cmocka_unit_test(a_call_clobbers_the_other_registers),
		cmocka_unit_test(registers_come_from_registers_and_values),
		cmocka_unit_test(a_popped_register_holds_its_value),
		cmocka_unit_test(a_return_overrules_cfi_that_ignores_the_epilogue),
		cmocka_unit_test(a_call_can_end_its_function),
		cmocka_unit_test(each_end_has_its_reason),
		cmocka_unit_test(registers_can_be_missing),
		cmocka_unit_test(the_frame_pointer_must_be_believable),
		cmocka_unit_test(a_prologue_without_cfi_keeps_its_caller),
		cmocka_unit_test(a_signal_frame_gives_an_interrupted_caller),
		cmocka_unit_test(rules_are_cached_by_image_and_position),
		cmocka_unit_test(the_link_register_serves_once_and_is_stripped),
		cmocka_unit_test(a_frame_record_leaves_the_stack_pointer_open),
		cmocka_unit_test(an_interpreted_frame_may_lie_above_its_callers_stack_pointer),
		cmocka_unit_test(a_caller_may_keep_its_return_address_in_a_register),
		cmocka_unit_test(
			nameless_code_returns_to_the_interpreter_by_link_register_or_record),
		cmocka_unit_test(lazy_binding_keeps_the_stack_pointer_right),
		cmocka_unit_test(random_input_never_gives_a_frame_outside_code),
	};

	atexit(world_end);
	return RUN_TESTS(tests, argc, argv);
}
