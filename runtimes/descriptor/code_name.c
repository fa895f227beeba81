#include "runtimes/descriptor/code_name.h"

#include "runtimes/descriptor/wait_kind.h"

static bool is_called_stub(struct slice text, struct name_builder *to)
{
	(void)to;
	return slice_take_suffix(&text, " stub") || slice_take_suffix(&text, "_stub") ||
	       slice_take_suffix(&text, " adapters") || slice_take_prefix(&text, "StubRoutines");
}

/* clang-format off */
static const struct name_form generated_forms[] = {
	{"", "", is_called_stub, STUB},
	{"", "", NULL, UNTIERED},
	{0},
};
/* clang-format on */

static bool is_wait(struct slice text, struct name_builder *to)
{
	(void)to;
	return *text.start == '[' && wait_kind_named(text.start);
}

/* clang-format off */
static const struct name_form file_forms[] = {
	{"", "", is_wait, {TIER_WAITING, CODE_RUNTIME, NULL}},
	{"[unknown stack]", "", parse_empty_name, {TIER_UNKNOWN, CODE_RUNTIME, NULL}},
	{"[gap]", "", parse_empty_name, {TIER_UNKNOWN, CODE_RUNTIME, NULL}},
	{"[unsampled]", "", parse_empty_name, {TIER_UNSAMPLED, CODE_RUNTIME, NULL}},
	{"[truncated]", "", parse_empty_name, {TIER_UNKNOWN, CODE_RUNTIME, NULL}},
	{"", "", NULL, {TIER_NATIVE, CODE_RUNTIME, NULL}},
	{0},
};
/* clang-format on */

static bool fits(const struct name_form *form, struct slice name, struct name_builder *to)
{
	return slice_take_prefix(&name, form->prefix) && slice_take_suffix(&name, form->suffix) &&
	       (!form->parse || form->parse(name, to));
}

/* The first form that fits, or NULL. The list may be NULL. */
static const struct name_form *match(const struct name_form *form, struct slice name,
				     struct name_builder *to)
{
	for (; form && form->prefix; form++) {
		if (fits(form, name, to))
			return form;
	}
	return NULL;
}

static const struct name_form *form_in_file(struct slice name, const struct runtime **runtime,
					    struct name_builder *to)
{
	for (size_t i = 0; i < runtime_count; i++) {
		const struct name_form *form = match(known_runtimes[i]->names.native, name, to);

		if (form) {
			*runtime = known_runtimes[i];
			return form;
		}
	}
	return match(file_forms, name, to);
}

static const struct name_form *match_generated(const struct runtime_names *names, bool by_prefix,
					       struct slice name, struct name_builder *to)
{
	for (const char *const *tag = names->tags; by_prefix && tag && *tag; tag++) {
		if (slice_take_prefix(&name, *tag))
			return match(names->tagged, name, to);
	}
	for (const struct name_form *form = names->generated; form && form->prefix; form++) {
		if (!!*form->prefix == by_prefix && fits(form, name, to))
			return form;
	}
	return NULL;
}

/* A process may embed any engine, so every runtime's forms are tried. Forms with a prefix are more
 * specific, and are tried first. */
static const struct name_form *form_of_generated(struct slice name, const struct runtime **runtime,
						 struct name_builder *to)
{
	const struct name_form *form = NULL;

	for (int by_prefix = 1; by_prefix >= 0; by_prefix--) {
		for (size_t i = 0; !form && i < runtime_count; i++) {
			form = match_generated(&known_runtimes[i]->names, by_prefix, name, to);
			if (form)
				*runtime = known_runtimes[i];
		}
	}
	if (!form && *runtime)
		form = match((*runtime)->names.own, name, to);
	return form ? form : match(generated_forms, name, to);
}

static char *as_dumped(const char *symbol)
{
	char *name = NULL;

	for (size_t i = 0; !name && i < runtime_count; i++) {
		if (known_runtimes[i]->names.as_dumped)
			name = known_runtimes[i]->names.as_dumped(symbol);
	}
	return name;
}

struct code_kind code_name_read(const char *name, struct code_producer *origin, struct buffer *out)
{
	AUTO_FREE char *dumped = origin->is_generated ? NULL : as_dumped(name);

	if (dumped)
		name = dumped;
	struct slice whole = {name, name + strlen(name)};
	struct name_builder to = {out, 0};
	size_t start = out->size;
	const struct name_form *form = origin->is_generated || dumped
					       ? form_of_generated(whole, &origin->runtime, &to)
					       : form_in_file(whole, &origin->runtime, &to);

	if (out->size == start)
		parse_plain_name(whole, &to);
	size_t bare_size = to.bare_end - start;
	uint8_t *tail = buffer_extend(out, bare_size + 2);

	memcpy(tail + 1, out->data + start, bare_size);
	tail[0] = tail[bare_size + 1] = 0;
	if (origin->states_kind)
		return origin->kind;
	return form->kind; /* NOLINT(clang-analyzer-core.NullDereference): the last form fits any
			      name */
}
