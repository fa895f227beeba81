/* The input is a line of text. It is taken for the name of code in each runtime, for a symbol, for
 * the name of a thread or a dump, for a script's URL, and for the value of an option. */
#include "agent/common/java_name.h"
#include "agent/v8/engine/script_files.h"
#include "base/text.h"
#include "procfs/number_list.h"
#include "report/diff/serials.h"
#include "report/frames/filter_options.h"
#include "runtimes/descriptor/code_name.h"
#include "runtimes/descriptor/thread_pool.h"
#include "session/image/common/demangle.h"
#include "session/search/dump_names.h"
#include "tests/fuzz/harness.h"

/* The result is two strings. */
static void read_code_name(const char *name, struct code_producer origin)
{
	AUTO(buffer_deinit) struct buffer out = {0};

	assert(code_name_read(name, &origin, &out).tier < TIER_COUNT);
	size_t first = strlen((const char *)out.data) + 1;

	assert(first + strlen((const char *)out.data + first) + 1 == out.size);
}

static void read_name(const char *name)
{
	AUTO_FREE char *java = allocate(JAVA_NAME_CAPACITY(strlen(name)), 1);
	AUTO(buffer_deinit) struct buffer out = {0};

	read_code_name(name, (struct code_producer){0});
	read_code_name(name, (struct code_producer){.is_generated = true});
	for (size_t i = 0; i < runtime_count; i++) {
		read_code_name(name, (struct code_producer){true, .runtime = known_runtimes[i]});
		if (known_runtimes[i]->names.as_dumped)
			free(known_runtimes[i]->names.as_dumped(name));
	}
	java_name_from_signature(name, java);
	free(demangle(name));
	split_serials(name, &out, &(uint64_t){0});
	thread_pool_name(&out, name);
	is_dump_marker(name);
	dump_name_pid(name);
	is_attached_dump(name);
}

/* Nothing that is shown can end a line or a script element. */
static void show(const char *text)
{
	AUTO(buffer_deinit) struct buffer out = {0};

	text_quote_json(&out, text);
	assert(!memmem(out.data, out.size, "</", 2));
	text_escape(&out, text);
	for (size_t i = 0; i < out.size; i++)
		assert(out.data[i] >= ' ');
	text_shorten(&out, 0, 16);
	assert(out.size <= 16);
}

static void read_url(const char *url)
{
	AUTO_FREE char *path = path_of_map("/app/main.js", url);

	assert(!path || !strstr(path, "/../"));
}

static void read_option(const char *value)
{
	struct filter_options filter = {0};
	number_list numbers = {0};

	error_destroy(ranges_parse(&filter.cpus, value));
	error_destroy(times_parse(&filter, value));
	error_destroy(number_list_parse(&numbers, value, false));
	free(filter.cpus.items);
	free(filter.times.items);
	free(numbers.items);
}

void fuzz(struct span input)
{
	AUTO_FREE char *text = fuzz_text(input);

	read_name(text);
	show(text);
	read_url(text);
	read_option(text);
}
