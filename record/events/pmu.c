#include "record/events/pmu.h"

#include <glob.h>
#include <inttypes.h>

bool pmu_select(const char *pmu, struct chosen_event *event)
{
	AUTO_FREE char *type = host_read(PMU_FOLDER "/%s/type", pmu);
	AUTO_FREE char *cpus = host_read(PMU_FOLDER "/%s/cpus", pmu);

	if (!type)
		return false;
	event->attr.type = strtoul(type, NULL, 10);
	if (!cpus)
		cpus = host_read(PMU_FOLDER "/%s/cpumask", pmu);
	if (cpus)
		error_destroy(number_list_parse(&event->cpus, cpus, true));
	return true;
}

char *pmu_alias(const char *pmu, const char *name)
{
	return host_read(PMU_FOLDER "/%s/events/%s", pmu, name);
}

char *pmu_with_alias(const char *name)
{
	AUTO_FREE char *pattern = format_string(PMU_FOLDER "/*/events/%s", name);
	char *pmu = NULL;
	glob_t found;

	if (!strpbrk(name, "*?[") && *name != '.' && !glob(pattern, 0, NULL, &found)) {
		const char *start = found.gl_pathv[0] + sizeof(PMU_FOLDER);

		pmu = format_string("%.*s", (int)strcspn(start, "/"), start);
		globfree(&found);
	}
	return pmu;
}

__u64 *pmu_config_word(struct perf_event_attr *attr, const char *name)
{
	if (!strcmp(name, "config"))
		return &attr->config;
	if (!strcmp(name, "config1"))
		return &attr->config1;
	return strcmp(name, "config2") ? NULL : &attr->config2;
}

struct error *pmu_set_term(const char *pmu, const char *term, uint64_t value,
			   struct perf_event_attr *attr)
{
	AUTO_FREE char *format = host_read(PMU_FOLDER "/%s/format/%s", pmu, term);
	char *ranges = format; /* "config:0-7,32-35" */
	number_list bits = {0};
	uint64_t left = value;

	if (!format)
		return error_create("'%s' is not a term or event of this PMU; " PMU_FOLDER
				    "/%s lists them in format and events",
				    term, pmu);
	__u64 *word = pmu_config_word(attr, strsep(&ranges, ":"));

	if (!word || !ranges)
		return error_create("the term '%s' needs %s, which perf 6.1 could not read", term,
				    format);
	struct error *err = number_list_parse(&bits, ranges, true);

	for (size_t i = 0; i < bits.count && bits.items[i] < 64; i++, left >>= 1)
		*word = (*word & ~(UINT64_C(1) << bits.items[i])) | (left & 1) << bits.items[i];
	free(bits.items);
	if (!err && left)
		return error_create("%" PRIu64 " does not fit the %zu bits of '%s'", value,
				    bits.count, term);
	return err;
}
