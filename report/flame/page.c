#include "report/flame/page.h"

#define INCLUDE(file) ".incbin \"report/flame/page/" file "\"\n"
#define EMBED(name, includes)                                                                      \
	__asm__(".pushsection .rodata\n" #name ":\n" includes ".byte 0\n.popsection");             \
	extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(page_markup, INCLUDE("page.html"));
EMBED(page_style, INCLUDE("page.css"));
/* clang-format off */
EMBED(page_script,
      INCLUDE("dom.js") INCLUDE("profile.js") INCLUDE("totals.js") INCLUDE("boxes.js")
      INCLUDE("describe.js") INCLUDE("graph.js") INCLUDE("search.js") INCLUDE("lanes.js")
      INCLUDE("events.js") INCLUDE("timeline.js")
      INCLUDE("threads.js") INCLUDE("table.js") INCLUDE("lists.js") INCLUDE("state.js")
      INCLUDE("keys.js") INCLUDE("main.js"));
/* clang-format on */

/* Appends `markup` up to `placeholder`, and returns what follows the placeholder. */
static const char *put_until(struct buffer *out, const char *markup, const char *placeholder)
{
	const char *found = strstr(markup, placeholder);

	buffer_bytes(out, markup, found - markup);
	return found + strlen(placeholder);
}

struct error *page_write(const struct flame_source *sources, size_t count,
			 const struct page_options *options, struct buffer *out)
{
	AUTO(buffer_deinit) struct buffer tables = {0};
	const char *rest = put_until(out, page_markup, "/*STYLE*/");

	buffer_text(out, page_style);
	rest = put_until(out, rest, "/*DATA*/");
	struct error *err = page_write_data(sources, count, options, out, &tables);

	rest = put_until(out, rest, "<!--TABLES-->");
	buffer_bytes(out, tables.data, tables.size);
	rest = put_until(out, rest, "/*SCRIPT*/");
	buffer_text(out, page_script);
	buffer_text(out, rest);
	return err;
}
