/* Writes the functions' files. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "inject/plan.h"

struct writer {
	const struct plan *plan;
	const char *folder; /* the one that is open */
	int folder_fd;
	struct buffer path, image;
};

static void writer_deinit(struct writer *writer)
{
	if (writer->folder)
		close(writer->folder_fd);
	buffer_deinit(&writer->path);
	buffer_deinit(&writer->image);
}

static int open_folder(struct writer *writer, const char *folder)
{
	if (writer->folder == folder)
		return 0;
	if (writer->folder)
		close(writer->folder_fd);
	writer->folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	writer->folder = writer->folder_fd < 0 ? NULL : folder;
	return writer->folder ? 0 : errno;
}

static struct error *write_dso(struct writer *writer, struct dso *dso)
{
	const char *path = plan_path(writer->plan, dso, &writer->path);
	uint64_t distance = dso->place == TABLES_DISTANT ? dso->tables - dso->claim.start
							 : dso_adjacent_distance(dso);
	struct error *err = genelf_build(jit_function_describe(dso->code->function), distance,
					 &writer->image, &dso->id);

	if (err)
		return error_wrap(err, "%s: %s; check the dump", path, err->message);
	int failure = open_folder(writer, plan_folder(writer->plan, dso));

	if (!failure)
		failure = write_file_at(writer->folder_fd, path_base(path),
					buffer_span(&writer->image), &dso->created);
	if (failure)
		return error_create("%s: cannot write it: %s; name another folder with --dso-dir",
				    path, strerror(failure));
	return NULL;
}

struct error *plan_write_dsos(struct plan *plan)
{
	AUTO(writer_deinit) struct writer writer = {.plan = plan};
	struct error *err = NULL;

	for (size_t i = 0; !err && i < plan->dsos.count; i++) {
		if (!plan_writes(plan, &plan->dsos.items[i]))
			continue;
		err = write_dso(&writer, &plan->dsos.items[i]);
		if (!err)
			err = observer_progress(session_observer(plan->session), "writing DSOs", i,
						plan->dsos.count);
	}
	return err;
}

void plan_remove_dsos(const struct plan *plan)
{
	AUTO(buffer_deinit) struct buffer path = {0};

	for (size_t i = 0; i < plan->dsos.count; i++) {
		if (plan->dsos.items[i].created)
			unlink(plan_path(plan, &plan->dsos.items[i], &path));
	}
}
