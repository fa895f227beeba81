/* The interactive page: the files in page/, and a profile for them to show. */
#ifndef REPORT_FLAME_PAGE_H
#define REPORT_FLAME_PAGE_H

#include "report/flame/hot_lines.h"

struct page_options {
	const char *title;
	const char *sides[2];		     /* the recordings' names, if two are compared */
	const struct source_search *sources; /* for the hottest lines' text; NULL to quote none */
};

/* A flame of two sources makes a differential page. */
struct error *page_write(const struct flame *flame, const struct page_options *options,
			 struct buffer *out);

/* Appends what page/profile.js reads: a JSON object, and elements that hold tables. */
struct error *page_write_data(const struct flame *flame, const struct page_options *options,
			      struct buffer *out, struct buffer *tables);

#endif
