/* The leaf's caller has saved its own return address. The call before that address names the
 * caller, whose code is then searched for a call of the leaf. A trial walk must confirm it. */
#include "session/unwind/link_register.h"

#include "base/cursor.h"
#include "os/speculation.h"
#include "session/image/code.h"
#include "session/image/elf/symbols.h"
#include "session/unwind/state/call_site.h"

enum {
	INSTRUCTION_SIZE = 4,
	OPCODE_B = 0x05,
	OPCODE_BL = 0x25,
	MAX_TAIL_CALLS = 2,
	MAX_RETURN_ADDRESSES = 16, /* those before the right one are of calls that have returned */
	MAX_CALLER_SIZE = 64 << 10,
};

struct search {
	struct table *stubs, *depths;
	const struct address_lookup *lookup;
	const struct trial_walker *walker;
	const struct frame_state *state;
	const struct mapping *mapping; /* the leaf's */
	uint64_t leaf;		       /* the address at which it begins */
	uint64_t slot, return_address; /* what may be the caller's return address, and where */
	uint64_t record;	       /* the first frame record below `slot`, or 0 */
};

bool link_register_is_missing(const struct rule *rule, const struct frame_state *state)
{
	unsigned link = state->arch->return_address;

	return state->arch->link_register && !(state->known & register_bit(link)) &&
	       !(rule->flags & RULE_OUTERMOST) && rule->return_address.kind == RECOVER_REGISTER &&
	       rule->return_address.source == link;
}

/* The ELF address in `file` of the function that a stub is named after, or 0. */
static uint64_t export_of_stub(struct image *image, uint64_t position, const struct elf_file *file)
{
	struct symbol stub;
	uint64_t address;

	if (!image_mangled_symbol(image, position, &stub))
		return 0;
	const char *suffix = strchr(stub.name, '@');

	if (!suffix || strcmp(suffix, "@plt") != 0)
		return 0;
	AUTO_FREE char *name = format_string("%.*s", (int)(suffix - stub.name), stub.name);

	return symbols_address_in(file, ".dynsym", name, &address) ? address : 0;
}

/* Where a call of `address` arrives, if that is a PLT stub for a function of the file in
 * `exporter`. Otherwise 0. */
static uint64_t through_stub(const struct search *search, uint64_t address,
			     const struct mapping *exporter)
{
	const struct mapping *mapping = lookup_code(search->lookup, address);
	struct image_code code = image_load_code(exporter->image);
	uint64_t first;

	if (!mapping || !mapping->image || !code.file ||
	    !code_address(&code, exporter->offset, &first))
		return 0;
	uint64_t position = mapping_position(mapping, address);
	uint64_t key = hash_pair((uintptr_t)exporter->image, position);
	int64_t found = index_get(search->stubs, (uintptr_t)mapping->image, key);

	if (found < 0)
		found = index_put(search->stubs, (uintptr_t)mapping->image, key,
				  export_of_stub(mapping->image, position, code.file) & INT64_MAX);
	return found ? exporter->start + found - first : 0;
}

static bool is_confirmed(const struct search *search, uint64_t link)
{
	const struct trial_walker *walker = search->walker;
	const struct mapping *mapping = search->mapping;
	struct frame_state state = *search->state;

	frame_state_set(&state, state.arch->return_address, link);
	if (!walker->step(walker->context, &mapping, &state))
		return false;
	/* A rule that counts from the frame pointer would confirm any word that it is pointed at.
	 */
	uint64_t depth = frame_record_depth(search->depths, mapping, &state);
	uint64_t first = search->record ? search->record : search->slot - WORD_SIZE;

	frame_state_set(&state, state.arch->frame_pointer,
			depth == NO_DEPTH ? first : frame_state_sp(&state) + depth);
	return walker->step(walker->context, &mapping, &state) &&
	       state.pc == search->return_address;
}

/* The return address of the leaf's call in the function that `address` leads to, or 0. */
static uint64_t find_call(const struct search *search, uint64_t address, unsigned tail_calls)
{
	const struct mapping *mapping = lookup_code(search->lookup, address);

	if (!mapping || !mapping->image || mapping->kind == MAPPING_MEMORY)
		return 0;
	uint64_t exported = through_stub(search, address, mapping);

	exported = exported ? exported : through_stub(search, address, search->mapping);
	if (exported)
		return tail_calls <= MAX_TAIL_CALLS ? find_call(search, exported, tail_calls + 1)
						    : 0;
	struct function_range function = function_at(mapping, address);
	AUTO(buffer_deinit) struct buffer code = {0};
	uint64_t link = 0;

	if (!function.size || function.size > MAX_CALLER_SIZE ||
	    !image_read_at(mapping->image, mapping_position(mapping, function.start),
			   buffer_extend(&code, function.size), function.size))
		return 0;
	struct cursor in = cursor_over(buffer_span(&code), HOST_IS_BIG_ENDIAN);

	while (!link && cursor_left(&in) >= INSTRUCTION_SIZE) {
		uint64_t at = function.start + in.offset;
		uint32_t word = cursor_u32(&in);
		uint64_t target = at + (int32_t)(word << 6) / 16;

		if (word >> 26 == OPCODE_B && target - function.start >= function.size &&
		    tail_calls < MAX_TAIL_CALLS)
			link = find_call(search, target, tail_calls + 1);
		else if (word >> 26 == OPCODE_BL &&
			 (target == search->leaf ||
			  through_stub(search, target, search->mapping) == search->leaf) &&
			 is_confirmed(search, at + INSTRUCTION_SIZE))
			link = at + INSTRUCTION_SIZE;
	}
	return link;
}

/* A frame record begins with the address of an outer one. */
static bool is_frame_record(const struct frame_state *state, uint64_t record)
{
	const uint8_t *bytes = frame_state_bytes(state, record, WORD_SIZE);

	return bytes && load_word(bytes, state->swap) - record - 1 < MAX_FRAME_SIZE;
}

bool link_register_recover(struct table *stubs, struct table *depths,
			   const struct address_lookup *lookup, const struct trial_walker *walker,
			   const struct mapping *mapping, struct frame_state *state)
{
	struct function_range leaf = function_at(mapping, state->pc);
	uint64_t sp = frame_state_sp(state), found = 0;
	struct search search = {stubs, depths,	lookup,	    walker,
				state, mapping, leaf.start, .slot = sp};
	bool has_rival = false;
	struct call_site site;

	/* Reading a file's exports is not safe on several threads. */
	if (speculation_gives_up())
		return false;
	for (int tried = 0; tried < MAX_RETURN_ADDRESSES &&
			    call_site_find(lookup, state, &search.slot, sp + MAX_FRAME_SIZE, &site);
	     tried++, search.slot += WORD_SIZE) {
		search.return_address = site.return_address;
		uint64_t link = leaf.size && site.kind == CALL_DIRECT
					? find_call(&search, site.target, 0)
					: 0;

		has_rival |= link && found && link != found;
		found = found ? found : link;
		if (!search.record && is_frame_record(state, search.slot - WORD_SIZE))
			search.record = search.slot - WORD_SIZE;
	}
	if (found && !has_rival)
		frame_state_set(state, state->arch->return_address, found);
	else if (search.record)
		frame_state_set(state, state->arch->frame_pointer, search.record);
	return found && !has_rival;
}
