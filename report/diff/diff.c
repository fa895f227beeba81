#include "report/diff/diff.h"

#include "perfdata/read/hybrid.h"
#include "report/flame/page.h"
#include "report/profile/event_choice.h"

static const char *name_of(struct session *session)
{
	return session_recording(session)->name;
}

/* The event called `name` or, failing that, the one called `name` without its modifiers and terms.
 * May be NULL. */
static const struct event_profile *counterpart(const struct profile *profile,
					       struct session *session, const char *name)
{
	const struct recording *recording = session_recording(session);
	AUTO_FREE char *bare = format_string("%.*s", (int)strcspn(name, ":/"), name);
	const struct event *event = event_named(recording, name);

	if (event)
		return &profile->events[event->index];
	event = event_named(recording, bare);
	/* For a tracepoint, `bare` is only its subsystem, and for a PMU's event only the PMU.
	 * Neither identifies the event. */
	if (!event || event->attr.type == PERF_TYPE_TRACEPOINT || event->attr.type >= PERF_TYPE_RAW)
		return NULL;
	return &profile->events[event->index];
}

static struct error *choose_events(struct flame_source *sources, struct session **sessions,
				   const char *name)
{
	const struct profile *before = sources[BEFORE].profile;

	for (size_t i = 0; !name && i < before->event_count; i++) {
		const struct event_profile *other = counterpart(
			sources[AFTER].profile, sessions[AFTER], before->events[i].event->name);

		if (other && other->total.samples && before->events[i].total.samples)
			name = before->events[i].event->name;
	}
	sources[BEFORE].event = event_choose(before, sessions[BEFORE], name, false);
	const char *chosen = sources[BEFORE].event->event->name;
	const struct event_profile *other =
		counterpart(sources[AFTER].profile, sessions[AFTER], chosen);

	sources[AFTER].event = sources[AFTER].profile->events;
	if (!other)
		return error_create(
			"%s: it has no event '%s', as %s has; record both with the same -e",
			name_of(sessions[AFTER]), chosen, name_of(sessions[BEFORE]));
	sources[AFTER].event =
		event_choose(sources[AFTER].profile, sessions[AFTER], other->event->name, false);
	if (strcmp(chosen, other->event->name) != 0)
		observer_warn(before->observer,
			      "%s: its '%s' is compared with '%s'; record both with the same -e",
			      name_of(sessions[AFTER]), other->event->name, chosen);
	return NULL;
}

static struct error *compare(struct flame_source *sources, struct session **sessions,
			     const struct diff_options *options, struct buffer *out)
{
	const char *paths[] = {name_of(sessions[BEFORE]), name_of(sessions[AFTER])};
	struct error *err = choose_events(sources, sessions, options->event);

	if (err)
		return err;
	if ((options->html || options->children) &&
	    event_has_stacks(sources[BEFORE].event->event) !=
		    event_has_stacks(sources[AFTER].event->event))
		observer_warn(
			sources->profile->observer,
			"%s: it has no stacks, so callers cannot be compared; record it with -g",
			paths[event_has_stacks(sources[BEFORE].event->event)]);
	sources[BEFORE].by_samples = sources[AFTER].by_samples =
		!sources[BEFORE].event->total.period && !sources[AFTER].event->total.period;
	if (options->html) {
		AUTO_FREE char *title = format_string("%s → %s", paths[BEFORE], paths[AFTER]);
		struct page_options page = {.title = title,
					    .sides = {paths[BEFORE], paths[AFTER]},
					    .match = diff_match};

		return page_write(sources, SIDE_COUNT, &page, out);
	}
	AUTO(flame_deinit) struct flame flame;

	diff_match(sources);
	flame_init(&flame, sources, SIDE_COUNT);
	diff_print_table(&flame, paths, options, out);
	return NULL;
}

struct error *diff_write(struct session *sessions[SIDE_COUNT], const struct stack_options *stacks,
			 const struct diff_options *options, struct buffer *out)
{
	struct profile profiles[SIDE_COUNT] = {0};
	struct flame_source sources[] = {
		{.profile = &profiles[BEFORE], .session = sessions[BEFORE]},
		{.profile = &profiles[AFTER], .session = sessions[AFTER]}};
	bool shows_callers = options->html || options->children;
	struct profile_options needs = {
		.needs = NEED_NAMES | NEED_INLINED_LEAVES | (shows_callers ? NEED_STACKS : 0) |
			 (options->html ? NEED_BOTH_VIEWS : sort_order_needs(&options->order)),
		.callers_match = shows_callers,
		.absolute = !options->html && !options->relative,
	};

	for (enum side side = 0; side < SIDE_COUNT; side++)
		hybrid_join_events(session_recording(sessions[side]), options->event);
	struct error *err = event_check_name(session_recording(sessions[BEFORE]), options->event);

	for (enum side side = 0; !err && side < SIDE_COUNT; side++)
		err = profile_init(&profiles[side], sessions[side], stacks, &needs);
	if (!err)
		err = compare(sources, sessions, options, out);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		profile_deinit(&profiles[side]);
	return err;
}
