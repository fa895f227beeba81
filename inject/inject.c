#include "inject/inject.h"

#include <errno.h>
#include <unistd.h>

#include "inject/plan.h"

/* A recording holds stack bytes, so it is its owner's alone, as perf's are. */
#define RECORDING_MODE 0600

static void plan_deinit(struct plan *plan)
{
	free(plan->dsos.items);
	free(plan->insertions.items);
	free(plan->markers.items);
	free(plan->mappings.items);
	free(plan->strays.items);
}

static struct error *protect_inputs(const struct plan *plan)
{
	const struct jit_catalog *catalog = session_jit_catalog(plan->session);
	const char *path = plan->options->output;
	struct stat output;

	if (stat(path, &output))
		return NULL;
	bool is_input = same_file(&output, &session_recording(plan->session)->file.status);

	for (size_t i = 0; i < catalog->sources.count; i++) {
		const struct jit_dump *dump = catalog->sources.items[i]->dump;

		is_input |= dump && same_file(&output, jit_dump_status(dump));
	}
	return is_input ? error_create("%s: the output is also an input; name another file with -o",
				       path)
			: NULL;
}

static void summarize(const struct plan *plan, struct inject_summary *summary)
{
	const struct jit_catalog *catalog = session_jit_catalog(plan->session);

	*summary = (struct inject_summary){0};
	for (size_t i = 0; i < catalog->sources.count; i++)
		++*(catalog->sources.items[i]->dump ? &summary->dumps : &summary->unread_dumps);
	for (size_t i = 0; i < plan->dsos.count; i++) {
		const struct dso *dso = &plan->dsos.items[i];

		++*(plan_writes(plan, dso) ? &summary->written : &summary->skipped);
		summary->distant += dso->place == TABLES_DISTANT;
	}
}

static struct error *carry_out(struct plan *plan, struct output_file *out)
{
	struct error *err = plan_survey(plan);

	if (!err)
		err = protect_inputs(plan);
	if (err)
		return err;
	plan_layout(plan);
	err = plan_write_dsos(plan);
	if (!err)
		err = plan_write_recording(plan, out);
	if (!err)
		err = output_file_commit(out);
	if (err)
		plan_remove_dsos(plan);
	return err;
}

typedef ARRAY(char *) path_array;

/* Makes a folder and its parents, and notes those that were not there. */
static void make_folders(const char *path, path_array *made)
{
	AUTO_FREE char *parent = path_folder(path);

	if (!access(path, F_OK) || errno != ENOENT || !strcmp(parent, path))
		return;
	make_folders(parent, made);
	if (!mkdir(path, 0777))
		array_push(made, format_string("%s", path));
}

static struct error *carry_out_in_folder(struct plan *plan, struct output_file *out,
					 const char *folder)
{
	path_array made = {0};

	make_folders(folder, &made);
	AUTO_FREE char *absolute = realpath(folder, NULL);

	plan->dso_folder = absolute;
	struct error *err =
		absolute ? carry_out(plan, out)
			 : error_create(
				   "%s: cannot make this folder: %m; name another with --dso-dir",
				   folder);

	plan->dso_folder = NULL;
	while (made.count--) {
		if (err)
			rmdir(made.items[made.count]);
		free(made.items[made.count]);
	}
	free(made.items);
	return err;
}

struct error *inject_jit(struct session *session, const struct inject_options *options,
			 struct inject_summary *summary)
{
	AUTO(plan_deinit) struct plan plan = {.session = session, .options = options};
	AUTO(output_file_deinit) struct output_file out = {.fd = -1};
	struct error *err = protect_inputs(&plan);

	if (!err)
		err = output_file_init(&out, options->output, RECORDING_MODE);
	if (!err)
		err = options->dso_folder ? carry_out_in_folder(&plan, &out, options->dso_folder)
					  : carry_out(&plan, &out);
	if (!err)
		summarize(&plan, summary);
	return err;
}
