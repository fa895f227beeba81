#include "inject/undumped_code.h"

#include "cfi/tables.h"
#include "session/unwind/state/frame_state.h"

#define BLOCK_SIZE 256
#define NAME "[undumped]"
/* A callee saves the frame pointer among this many words below the return address. */
#define SAVED_WORDS 6
/* From a frame's return address or stack pointer up to its frame record. */
#define MAX_FRAME 4096

void undumped_code_deinit(struct undumped_code *code)
{
	unwinder_destroy(code->unwinder);
	table_deinit(&code->blocks);
	interner_deinit(&code->names);
	buffer_deinit(&code->tables);
	buffer_deinit(&code->path);
	arena_deinit(&code->arena);
}

/* The code that a return address leads to, or NULL. */
static const struct mapping *code_before(const struct process *process, uint64_t address)
{
	const struct mapping *mapping = process_mapping_at(process, address - 1);

	return mapping && (mapping->executable || mapping->kind == MAPPING_JIT) ? mapping : NULL;
}

/* One of a sample's words, taken for the address of a frame. */
struct candidate {
	const struct process *process;
	struct frame_state state; /* at the sample */
	uint64_t bottom;	  /* where the frame would begin */
};

/* The frame's caller if `pointer` is its frame pointer; NULL if that cannot be. */
static const struct mapping *caller_by(struct candidate *frame, uint64_t pointer)
{
	uint64_t address;

	if (pointer % WORD_SIZE || pointer - frame->bottom > MAX_FRAME ||
	    !frame_state_read(&frame->state, pointer + WORD_SIZE, WORD_SIZE, &address))
		return NULL;
	return code_before(frame->process, address & frame->state.code_mask);
}

/* Whether the frame pointers lead from the sampled instruction to the frame. */
static bool is_on_chain(struct candidate *frame, uint64_t pointer)
{
	uint64_t callee = frame->state.stack_start - 2 * WORD_SIZE, next;

	while (pointer < frame->bottom) {
		if (!frame_state_read(&frame->state, pointer, WORD_SIZE, &next) || next <= pointer)
			return false;
		callee = pointer;
		pointer = next;
	}
	return callee + 2 * WORD_SIZE == frame->bottom && caller_by(frame, pointer);
}

/* Whether `pointer` is the frame's, and leads to a frame of a JIT function. */
static bool leads_to_function(struct candidate *frame, uint64_t pointer)
{
	const struct mapping *caller = caller_by(frame, pointer);
	uint64_t next;

	return caller && caller->kind == MAPPING_JIT &&
	       frame_state_read(&frame->state, pointer, WORD_SIZE, &next) &&
	       next - pointer - 1 < MAX_FRAME_SIZE;
}

/* Native callees may break that chain. The frame's pointer is then among the first words that its
 * callee has pushed, or still in the register. Stale words often look like that in native frames,
 * so the caller must be a JIT function. */
static bool is_called_by_jit(struct candidate *frame, uint64_t in_register)
{
	for (size_t back = 2; back < 2 + SAVED_WORDS; back++) {
		uint64_t saved;

		if (!frame_state_read(&frame->state, frame->bottom - back * WORD_SIZE, WORD_SIZE,
				      &saved))
			return leads_to_function(frame, in_register);
		if (leads_to_function(frame, saved))
			return true;
		if (code_before(frame->process, saved))
			break;
	}
	return false;
}

/* With a link register, a callee that saves the frame pointer puts it just below the return
 * address. Any other has left it in the register. */
static bool is_linked(struct candidate *frame, uint64_t in_register)
{
	uint64_t saved;

	if (frame->bottom == frame->state.stack_start)
		return caller_by(frame, in_register);
	return (frame_state_read(&frame->state, frame->bottom - 2 * WORD_SIZE, WORD_SIZE, &saved) &&
		caller_by(frame, saved)) ||
	       leads_to_function(frame, in_register);
}

/* Whether jitperf's unwinder comes to the word's frame, and leaves it by the frame pointer without
 * a gap. Other readers cannot mark a gap, so they would show a wrong caller. */
static bool is_unwound(struct undumped_code *code, const struct unwind_input *input,
		       const struct unnamed_word *word, const struct candidate *frame)
{
	size_t capacity = word->frame_offset / WORD_SIZE + 3;
	AUTO_FREE struct unwound_frame *frames = reallocate(NULL, capacity, sizeof(*frames));
	enum stack_end end;
	size_t count = unwind(code->unwinder, input, frames, capacity, &end);

	for (size_t i = 1; i < count; i++) {
		/* With a link register, the callee may have locals above its return address. */
		bool is_there = frame->state.arch->link_register
					? frames[i - 1].sp >= frame->bottom
					: frames[i - 1].sp == frame->bottom;

		if (is_there && frames[i - 1].address == word->address)
			return frames[i].method == FRAME_BY_POINTER && !frames[i].follows_gap;
	}
	return false;
}

/* Most words that point into a JIT's memory are no return addresses but pointers to its objects.
 * Nearly all of those fail the quick tests, so few samples are unwound. */
static bool has_frame_pointer(struct undumped_code *code, struct target target,
			      const struct unnamed_word *word)
{
	const struct sample *sample = word->sample;
	struct unwind_input input = {.lookup = address_lookup_for(&code->mappings, word->process),
				     .register_mask = sample_attr(sample)->sample_regs_user,
				     .registers = sample->registers,
				     .stack = sample->stack};
	struct candidate frame = {.process = word->process};
	uint64_t pointer;

	/* Where the stack itself is executable, unwinders need the pointers into it as they are. */
	if (!frame_state_init(&frame.state, target, &input) ||
	    !frame_state_register(&frame.state, target.arch->frame_pointer, &pointer) ||
	    process_mapping_at(word->process, frame.state.stack_start) == word->memory)
		return false;
	frame.bottom = frame.state.stack_start + word->frame_offset;
	bool is_likely = target.arch->link_register ? is_linked(&frame, pointer)
						    : is_on_chain(&frame, pointer) ||
							      is_called_by_jit(&frame, pointer);

	return is_likely && is_unwound(code, &input, word, &frame);
}

/* Readers would have taken a name from the process's text map. */
static const char *name_of(struct undumped_code *code, const struct unnamed_word *word)
{
	uint64_t position = mapping_position(word->memory, word->address);
	struct image *image = image_in_process(word->memory->image, word->process->pid, position);
	struct symbol symbol;

	return intern_string(&code->names,
			     image_symbol(image, position, &symbol) ? symbol.name : NAME);
}

static struct error *write_block(struct undumped_code *code, struct injection *injection,
				 const char *name, struct undumped_block *block)
{
	static const uint8_t zeros[BLOCK_SIZE];
	struct genelf_function function = {.target = session_recording(injection->session)->target,
					   .name = name,
					   .address = block->mapping.start,
					   .code = {zeros, BLOCK_SIZE}};

	if (!code->tables.size)
		frame_pointer_tables(function.target, BLOCK_SIZE, &code->tables);
	function.eh_frame = buffer_span(&code->tables);
	block->mapping.offset = genelf_text_offset(function.target.arch, function.address);
	block->size_with_tables = BLOCK_SIZE + code->tables.size;
	struct error *err = genelf_build(&function, &injection->image, &block->id);

	if (err)
		return err;
	code->path.size = 0;
	undumped_dso_path(injection_folder_for(injection, block->mapping.pid), function.address,
			  &block->id, &code->path);
	block->path = arena_string(&code->arena, (const char *)code->path.data);
	return injection_add_dso(injection, block->path, &block->id);
}

struct error *undumped_block_for(struct undumped_code *code, struct injection *injection,
				 const struct unnamed_word *word, const struct mapping **block)
{
	struct target target = session_recording(injection->session)->target;
	uint64_t start = word->address / BLOCK_SIZE * BLOCK_SIZE;

	*block = NULL;
	if (!derive_supports(target.arch) || stack_word_size(word->sample) != WORD_SIZE ||
	    start + BLOCK_SIZE < start)
		return NULL;
	struct error *err =
		code->unwinder ? NULL : unwinder_create(UNWINDER_BUILTIN, target, &code->unwinder);

	if (err || !has_frame_pointer(code, target, word))
		return err;
	const char *name = name_of(code, word);
	struct undumped_block *known = table_get(&code->blocks, start, (uintptr_t)name);

	if (!known) {
		known = arena_allocate(&code->arena, sizeof(*known));
		known->mapping = (struct mapping){.start = start,
						  .end = start + BLOCK_SIZE,
						  .kind = MAPPING_MEMORY,
						  .pid = word->process->pid};
		err = write_block(code, injection, name, known);
		if (err)
			return err;
		table_put(&code->blocks, start, (uintptr_t)name, known);
	}
	*block = &known->mapping;
	return NULL;
}
