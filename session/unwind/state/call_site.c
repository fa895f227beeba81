#include "session/unwind/state/call_site.h"

#include "base/cursor.h"
#include "cfi/derive.h"
#include "session/image/code.h"

enum {
	X86_CALL = 0xe8,
	X86_CALL_SIZE = 5,
	X86_MOVE_TO_AL = 0xb0,
	X86_MOVE_TO_REGISTER = 0xb8, /* plus the register's number */
	X86_SYS_EXIT = 60,
	/* The most bytes between loading a system call's number and making the call. */
	X86_SYSCALL_REACH = 32,
	ARM_SIZE = 4,
};

#define ARM_MOVE_SYS_EXIT UINT32_C(0xd2800ba8) /* mov x8, #93 */

static uint32_t little_u32(const uint8_t *bytes)
{
	struct cursor in = cursor_over((struct span){bytes, 4}, HOST_IS_BIG_ENDIAN);

	return cursor_u32(&in);
}

static void decode_call(const struct arch *arch, struct span before, struct call_site *site)
{
	const uint8_t *end = before.data + before.size;
	uint32_t last = little_u32(end - 4);

	if (arch->elf_machine == EM_AARCH64) {
		site->kind = last >> 26 == 0x25			 ? CALL_DIRECT	 /* bl */
			     : (last & 0xfeff0000) == 0xd63f0000 ? CALL_INDIRECT /* blr, blraa */
								 : CALL_NONE;
		site->target = site->return_address - ARM_SIZE + (int32_t)(last << 6) / 16;
	} else if (end[-X86_CALL_SIZE] == X86_CALL) {
		site->kind = CALL_DIRECT;
		site->target = site->return_address + (int32_t)last;
	} else if (little_u32(before.data) | last &&
		   derive_may_return_to(arch, before, (struct span){0})) {
		site->kind = CALL_INDIRECT;
	}
}

struct call_site call_site_before(const struct arch *arch, const struct address_lookup *lookup,
				  uint64_t address)
{
	const struct mapping *mapping = lookup_code(lookup, address - 1);
	struct call_site site = {CALL_NONE, mapping, address, 0};
	uint8_t before[DERIVE_CALL_BYTES];
	struct symbol function;

	if (!mapping || !mapping->image)
		return site;
	uint64_t position = mapping_position(mapping, address);

	/* Executable memory may also hold data, and a pointer to a function's start is not a return
	 * address. */
	if (mapping->kind == MAPPING_MEMORY) {
		if (image_symbol_bounds(mapping->image, position, &function) &&
		    function.start != position)
			site.kind = CALL_UNREADABLE;
	} else if (image_read_at(mapping->image, position - sizeof(before), before,
				 sizeof(before))) {
		decode_call(arch, (struct span){before, sizeof(before)}, &site);
	} else if (image_state(mapping->image) != IMAGE_USABLE) {
		site.kind = CALL_UNREADABLE;
	}
	return site;
}

bool call_site_find(const struct address_lookup *lookup, const struct frame_state *state,
		    uint64_t *slot, uint64_t end, struct call_site *site)
{
	const uint8_t *bytes;

	for (; *slot < end && (bytes = frame_state_bytes(state, *slot, WORD_SIZE));
	     *slot += WORD_SIZE) {
		uint64_t word = load_word(bytes, state->swap) & state->code_mask;

		if (word && (*site = call_site_before(state->arch, lookup, word)).kind)
			return true;
	}
	return false;
}

/* Each pattern is a little-endian number that begins with the byte before the return address. */
static const struct {
	uint16_t machine;
	uint64_t code, mask;
} planted[] = {
	/* glibc's __start_context: mov %rbx,%rsp; mov (%rsp),%rdi */
	{EM_X86_64, 0x243c8b48dc894800, 0xffffffffffffff00},
	/* Go's runtime.goexit, entered after its first byte: nop; call; nop; int3 */
	{EM_X86_64, 0xcc9000000000e890, 0xffff00000000ffff},
	/* glibc's __startcontext: mov x0, x19; cbnz x0 */
	{EM_AARCH64, 0x000000aa1303e000, 0x000000ffffffff00},
};

bool is_planted_return(const struct arch *arch, struct image *image, uint64_t position)
{
	uint8_t bytes[9];

	if (image_is_jit(image) || !image_read_at(image, position, bytes, sizeof(bytes)))
		return false;
	uint64_t code = little_u32(bytes) | (uint64_t)little_u32(bytes + 4) << 32;

	/* That move is common after a call, so require the branch after it and no call before
	 * it. */
	if (arch->elf_machine == EM_AARCH64 &&
	    (bytes[8] != 0xb5 || bytes[0] >> 2 == 0x25 || bytes[0] == 0xd6))
		return false;
	for (size_t i = 0; i < COUNT_OF(planted); i++) {
		if (planted[i].machine == arch->elf_machine &&
		    (code & planted[i].mask) == planted[i].code)
			return true;
	}
	return false;
}

static bool exits_thread(const struct arch *arch, const uint8_t *code, size_t size)
{
	if (arch->elf_machine == EM_AARCH64)
		return little_u32(code) == ARM_MOVE_SYS_EXIT;
	bool loads_number = code[0] == X86_MOVE_TO_AL
				    ? code[1] == X86_SYS_EXIT
				    : (code[0] & ~7) == X86_MOVE_TO_REGISTER &&
					      little_u32(code + 1) == X86_SYS_EXIT;

	return loads_number && memmem(code, min_u64(size, X86_SYSCALL_REACH), "\x0f\x05", 2);
}

bool is_near_thread_exit(const struct arch *arch, struct image *image, uint64_t position,
			 size_t before, size_t after)
{
	size_t size = before + after;
	AUTO_FREE uint8_t *code = allocate(size, 1);

	if (!image_read_at(image, position + 1 - before, code, size))
		return false;
	for (size_t at = 0; at + X86_CALL_SIZE <= size; at++) {
		if (exits_thread(arch, code + at, size - at))
			return true;
	}
	return false;
}
