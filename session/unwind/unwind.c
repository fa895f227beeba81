#include "session/unwind/unwind.h"

#include "session/unwind/builtin.h"
#include "session/unwind/gap.h"
#include "session/unwind/libunwind.h"

/* At most one of `builtin` and `libunwind` is set, and neither if the architecture cannot be
 * unwound. */
struct unwinder {
	struct target target;
	struct builtin *builtin;
	struct libunwind *libunwind;
};

struct error *unwinder_create(enum unwinder_kind kind, struct target target,
			      struct unwinder **unwinder)
{
	struct unwinder made = {.target = target};

	if (kind == UNWINDER_LIBUNWIND) {
		struct error *err = libunwind_create(target, &made.libunwind);

		if (err)
			return err;
	} else if (target.arch && target.arch->register_count) {
		made.builtin = builtin_create(target.arch);
	}
	*unwinder = allocate(1, sizeof(made));
	**unwinder = made;
	return NULL;
}

bool unwinder_can_fork(const struct unwinder *unwinder)
{
	return !unwinder->libunwind;
}

struct unwinder *unwinder_fork(const struct unwinder *original)
{
	struct unwinder *unwinder = allocate(1, sizeof(*unwinder));

	unwinder->target = original->target;
	unwinder->builtin = original->builtin ? builtin_fork(original->builtin) : NULL;
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	builtin_destroy(unwinder->builtin);
	libunwind_destroy(unwinder->libunwind);
	free(unwinder);
}

size_t unwind(struct unwinder *unwinder, const struct unwind_input *input,
	      struct unwound_frame *frames, size_t capacity, enum stack_end *end)
{
	struct frame_state state;

	*end = capacity ? STACK_END_NO_RULE : STACK_END_LIMIT;
	if (!capacity || (!unwinder->builtin && !unwinder->libunwind) ||
	    !frame_state_init(&state, unwinder->target, input))
		return 0;
	if (unwinder->libunwind)
		return libunwind_unwind(unwinder->libunwind, &input->lookup, &state, frames,
					capacity, end);
	return builtin_unwind(unwinder->builtin, input, &state, frames, capacity, end);
}

bool unwinder_sees_gap(struct unwinder *unwinder, const struct address_lookup *lookup,
		       const struct mapping *mapping, uint64_t address, bool interrupted,
		       uint64_t return_address)
{
	struct pointer_step step = {
		.mapping = mapping, .address = address, .interrupted = interrupted};

	return unwinder->builtin &&
	       chain_skips_callers(builtin_rules(unwinder->builtin), lookup, &step, return_address);
}

uint64_t unwinder_caller_in_link(struct unwinder *unwinder, const struct unwind_input *input,
				 uint64_t address)
{
	if (!unwinder->builtin || !unwinder->target.arch->link_register)
		return 0;
	struct pointer_step step = {.mapping = lookup_mapping(&input->lookup, address),
				    .address = address,
				    .interrupted = true,
				    .link = sampled_link_register(unwinder->target, input)};

	return link_is_skipped_caller(builtin_rules(unwinder->builtin), &input->lookup, &step)
		       ? step.link
		       : 0;
}

bool unwinder_knows_no_caller(struct unwinder *unwinder, struct image *image, uint64_t position)
{
	return unwinder->builtin &&
	       rule_cache_get(builtin_rules(unwinder->builtin), image, position, false)->flags &
		       RULE_OUTERMOST;
}
