/* The input is a byte and code. The byte's low bit makes the code native, its top bit makes it
 * AArch64's and not x86-64's, and the rest is the size of a cold part at its end. */
#include <elf.h>

#include "cfi/eh_frame/normal_form.h"
#include "cfi/tables.h"
#include "tests/fuzz/harness.h"

static void check_rows(const derived_rows *rows, size_t code_size)
{
	assert(rows->count && !rows->items[0].offset);
	for (size_t i = 1; i < rows->count; i++)
		assert(rows->items[i - 1].offset < rows->items[i].offset &&
		       rows->items[i].offset < code_size);
}

/* Whatever the bytes, the tables are valid and cover them all. */
static void check_tables(struct target target, struct span code)
{
	AUTO(buffer_deinit) struct buffer tables = {0};

	assert(derive_tables(target, &(struct derive_input){.arch = target.arch, .code = code},
			     (struct span){0}, &tables));
	struct eh_frame_shape shape = eh_frame_measure(buffer_span(&tables), target.swap);

	assert(shape.is_normal && !shape.code_start && shape.code_end == code.size);
}

void fuzz(struct span input)
{
	if (input.size < 2)
		return;
	struct span code = {input.data + 1, input.size - 1};
	struct derive_input function = {
		arch_for_machine(input.data[0] & 0x80 ? EM_AARCH64 : EM_X86_64), code,
		.is_native = input.data[0] & 1, .prefers_stack_pointer = input.data[0] & 2};
	size_t cold_size = min_u64(input.data[0] >> 1 & 0x3f, code.size);
	derived_rows rows = {0};

	check_tables((struct target){.arch = function.arch}, code);
	derive_may_return_to(function.arch, code, code);
	derive_rows(&function, &rows);
	check_rows(&rows, code.size);
	function.code.size -= cold_size;
	derive_cold_rows(&function, (struct span){code.data + function.code.size, cold_size},
			 (int64_t)function.code.size, &rows);
	check_rows(&rows, cold_size);
	function.owner =
		(struct derive_owner){function.code, function.code, (int64_t)function.code.size};
	function.code = (struct span){code.data + function.code.size, cold_size};
	derive_rows(&function, &rows);
	check_rows(&rows, cold_size);
	free(rows.items);
}
