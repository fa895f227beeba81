#include "agent/jvmti/frames.h"

#include <errno.h>
#include <string.h>

#include "agent/jvmti/x86_walk.h"

#define WORD 8
#define PUSH_RBX 0x53
#define PUSH_RBP 0x55
#define POP_RBP 0x5d

static int finish(struct x86_walk *walk, const struct x86_frame *otherwise, struct jitdump_cfi *cfi)
{
	int error = x86_walk_to_cfi(walk, otherwise, cfi);

	x86_walk_deinit(walk);
	return error;
}

/* Finds each `add rsp, N; pop rbp` by its bytes. No branch leads to those in exception handlers,
 * and a return's safepoint stub may lie right behind a call that never returns. */
static void walk_epilogues(struct x86_walk *walk, int32_t frame_size)
{
	uint32_t n = frame_size - 2 * WORD;
	const uint8_t small[] = {0x48, 0x83, 0xc4, n, POP_RBP};
	const uint8_t large[] = {0x48, 0x81, 0xc4, n, n >> 8, n >> 16, n >> 24, POP_RBP};
	const uint8_t *pattern = n <= INT8_MAX ? small : large, *end = walk->code + walk->size;
	size_t length = n <= INT8_MAX ? sizeof(small) : sizeof(large);
	struct x86_frame body = x86_frame_fixed(frame_size);

	for (const uint8_t *at = walk->code; (at = memmem(at, end - at, pattern, length)); at++)
		x86_walk_from(walk, at - walk->code, &body);
}

/* A method calls interpreted code through a `mov rbx, METHOD; jmp ADAPTER` of its own, which runs
 * with one more return address on the stack. */
static void walk_call_stubs(struct x86_walk *walk, const struct nmethod *method)
{
	const size_t move_length = 10, length = 15;
	struct x86_frame calling = x86_frame_fixed(method->frame_size + WORD);

	for (size_t at = method->stubs; at < walk->size && length <= walk->size - at; at++) {
		const uint8_t *code = walk->code + at;

		if (code[0] == 0x48 && code[1] == 0xbb && code[move_length] == 0xe9)
			x86_walk_from(walk, at, &calling);
	}
}

int frames_of_method(const struct jitdump_code *code, const struct nmethod *method,
		     struct jitdump_cfi *cfi)
{
	/* The intrinsics of method handles only jump on. */
	bool has_frame = method->frame_size >= 2 * WORD;
	struct x86_frame entry = x86_frame_on_entry();
	struct x86_frame body = has_frame ? x86_frame_fixed(method->frame_size) : entry;
	struct x86_walk walk;

	if (!x86_walk_init(&walk, code->start, code->length))
		return -ENOMEM;
	entry.rsp_is_exact = true;
	if (has_frame) {
		walk_epilogues(&walk, method->frame_size);
		walk_call_stubs(&walk, method);
	}
	/* The interpreter takes its own frame down before it jumps to an OSR entry. */
	x86_walk_from(&walk, method->osr_entry, &entry);
	x86_walk_from(&walk, method->verified_entry, &entry);
	x86_walk_from(&walk, method->entry, &entry);
	/* These reach what lies behind exceptions, jump tables and jumps that the JVM patched in.
	 */
	x86_walk_from(&walk, method->frame_complete, &body);
	for (size_t i = 0; i < code->line_count; i++) {
		if (code->lines[i].offset > method->frame_complete)
			x86_walk_from(&walk, code->lines[i].offset, &body);
	}
	return finish(&walk, &body, cfi);
}

/* Adapters and locals come between an interpreted frame and its caller's, so the CFA is passed in
 * r13 and then kept below the saved rbp. */
static struct x86_frame interpreter_entry(void)
{
	struct x86_frame frame = x86_frame_unknown();

	frame.registers[R13] = (struct x86_value){SYMBOL_CFA, 0};
	x86_frame_store(&frame, frame.registers[RSP], (struct x86_value){SYMBOL_RETURN_ADDRESS, 0});
	return frame;
}

static struct x86_frame interpreter_body(void)
{
	struct x86_frame frame = interpreter_entry();
	struct x86_value link = {frame.registers[RSP].symbol, -WORD};

	x86_frame_store(&frame, link, frame.registers[RBP]);
	x86_frame_store(&frame, (struct x86_value){link.symbol, -2 * WORD}, frame.registers[R13]);
	frame.registers[RBP] = link;
	frame.registers[RSP] = (struct x86_value){frame.next_symbol++, 0};
	frame.registers[R13] = (struct x86_value){SYMBOL_UNKNOWN, 0};
	return frame;
}

/* Each codelet is walked alone, or padding would lead into the next one's header. */
static int frames_of_interpreter(struct x86_walk *walk, const struct hotspot *vm,
				 struct jitdump_cfi *cfi)
{
	struct x86_frame entry = interpreter_entry(), body = interpreter_body();
	struct codelet codelet = {0};

	while (hotspot_next_codelet(vm, walk->code, walk->size, &codelet)) {
		walk->begin = codelet.start;
		walk->end = codelet.end;
		size_t at = x86_walk_next_gap(walk, codelet.start);

		if (strstr(codelet.description, "method entry point"))
			x86_walk_from(walk, at, &entry);
		for (; (at = x86_walk_next_gap(walk, at)) < codelet.end; at++)
			x86_walk_from(walk, at, &body);
	}
	return finish(walk, &body, cfi);
}

/* These move a virtual thread's frames, while rbp stays in the frame that carries them. The oldest
 * of those frames returns to the start of one such stub, and so is unwound by the one before. */
static bool is_continuation_stub(const char *name)
{
	return !strncasecmp(name, "cont_", 5) || !strncasecmp(name, "cont ", 5);
}

/* Most stubs are called. Two are jumped to from a frame that has pushed no return address. */
static struct x86_frame stub_entry(const struct jitdump_code *code)
{
	struct x86_frame frame = x86_frame_unknown();

	if (!strcmp(code->name, "ExceptionBlob")) {
		frame.registers[RSP] = (struct x86_value){SYMBOL_CFA, 0};
		frame.registers[RDX] = (struct x86_value){SYMBOL_RETURN_ADDRESS, 0};
		return frame;
	}
	/* The one for loops makes room for the address, and fills it in once it has a frame. */
	if (!strcmp(code->name, "SafepointBlob") && *(const uint8_t *)code->start == PUSH_RBX)
		return frame;
	return x86_frame_on_entry();
}

/* Code that no branch reaches is a further entry, or else the target of a jump table. */
static void walk_gaps(struct x86_walk *walk)
{
	struct x86_frame entry = x86_frame_on_entry();

	for (size_t at = 0; (at = x86_walk_next_gap(walk, at)) < walk->size; at++) {
		bool jumped_in_frame = x86_frame_rule(&walk->at_indirect_jump).cfa.base == RBP;

		x86_walk_from(walk, at,
			      jumped_in_frame && walk->code[at] != PUSH_RBP
				      ? &walk->at_indirect_jump
				      : &entry);
	}
}

int frames_of_stub(const struct jitdump_code *code, const struct hotspot *vm,
		   struct jitdump_cfi *cfi)
{
	struct x86_frame entry = stub_entry(code);
	struct x86_walk walk;

	/* Its jumps come and go, and none touches the stack. */
	if (!strcmp(code->name, "InlineCacheBuffer"))
		return 0;
	if (!x86_walk_init(&walk, code->start, code->length))
		return -ENOMEM;
	if (!strcmp(code->name, "Interpreter"))
		return frames_of_interpreter(&walk, vm, cfi);
	if (is_continuation_stub(code->name)) {
		entry = x86_frame_linked();
	} else {
		x86_walk_from(&walk, 0, &entry);
		walk_gaps(&walk);
	}
	return finish(&walk, &entry, cfi);
}
