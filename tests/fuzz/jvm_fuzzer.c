/* The input is a JVM's answer on its attach socket, a note of its log of deoptimisations, the
 * agent's options, and then its hsperfdata counters. */
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "agent/jvmti/events/deopt_log.c"
#include "agent/jvmti/events/gc_counters.c"
#include "runtimes/attach/hotspot.c"
/* NOLINTEND(bugprone-suspicious-include) */
#include "agent/common/recorder.h"
#include "agent/jvmti/options.h"
#include "tests/fuzz/harness.h"

static struct span memory;

/* HotSpot's own tables give these offsets. */
static const struct counter_layout usual_layout = {
	.prologue = {true, false, sizeof(void *), (uintptr_t)&memory.data},
	.capacity = {true, false, sizeof(size_t), (uintptr_t)&memory.size},
	.first_entry = {true, true, 4, 24},
	.entry_count = {true, true, 4, 28},
	.entry_size = {true, true, 4, 0},
	.name = {true, true, 4, 4},
	.data_length = {true, true, 4, 8},
	.data = {true, true, 4, 16},
};

void agent_say(const char *format, ...)
{
	(void)format;
}

static void check_event(const struct jitdump_event *event)
{
	assert(*event->name && (!event->function || strlen(event->function) < 9 * METHOD_SIZE));
}

static void count_collections(struct span input)
{
	AUTO_FREE uint8_t *copy = (uint8_t *)fuzz_text(input);
	struct gc_description pause;

	memory = (struct span){copy, input.size};
	layout = usual_layout;
	has_layout = input.size >= PART_SIZE;
	has_searched = false;
	cause = last_cause = (struct span){0};
	memset(collectors, 0, sizeof(collectors));
	gc_counters_begin_pause();
	collectors[input.size % COLLECTORS].runs_before ^= 1;
	gc_counters_describe_pause(&pause);
	assert(strlen(pause.cause) < GC_TEXT_SIZE && !strstr(pause.collector, NAME_ENDING));
}

static void ask_if_attaching_is_allowed(struct span counters)
{
	const struct passwd *user = getpwuid(0);
	AUTO_FREE char *folder = format_string("hsperfdata_%s", user ? user->pw_name : "");
	AUTO_FREE char *path = format_string("%s/1", folder);
	AUTO(fd_deinit) int tmp = open(".", O_PATH | O_CLOEXEC);

	assert(!mkdir(folder, 0700));
	fuzz_write_file(path, counters);
	attach_is_disabled(&(struct jvm){{.pid = FUZZ_PID, .inner_pid = 1}, tmp});
}

void fuzz(struct span input)
{
	struct span answer = fuzz_next_file(&input);
	AUTO_FREE char *note = fuzz_text(fuzz_next_file(&input));
	AUTO_FREE char *options = fuzz_text(fuzz_next_file(&input));

	error_destroy(request_load(fuzz_connection(answer), "agent", "options"));
	replaces_its_socket(fuzz_connection(answer));
	report = check_event;
	read_trap(note);
	read_frame(note);
	options_parse(options, &(struct options){0});
	count_collections(input);
	ask_if_attaching_is_allowed(input);
}
