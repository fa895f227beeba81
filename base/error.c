#include "base/error.h"

struct error *error_adopt(char *message)
{
	struct error *err = allocate(1, sizeof(*err));

	err->message = message;
	return err;
}

struct error *error_reword(struct error *err, char *message)
{
	free(err->message);
	err->message = message;
	return err;
}

void error_destroy(struct error *err)
{
	if (err)
		free(err->message);
	free(err);
}

void observer_warn_error(const struct observer *observer, struct error *err)
{
	if (observer->warning)
		observer->warning(observer->context, err->message);
	error_destroy(err);
}

struct error *observer_progress(const struct observer *observer, const char *task, uint64_t done,
				uint64_t total)
{
	if (observer->progress && !observer->progress(observer->context, task, done, total))
		return error_create("interrupted while %s", task);
	return NULL;
}
