#include "session/catalog/read_code.h"

#include "session/catalog/dump_probe.h"
#include "session/search/dump_names.h"

struct jit_source *source_of_read_code(struct jit_catalog *catalog, uint32_t pid, uint64_t born)
{
	const struct attachments *attachments = &catalog->clock.recording->attachments;
	AUTO_FREE char *name = attached_code_name(pid, born);
	const struct attachment *attachment = attachment_find(attachments, name);
	AUTO(candidates_deinit) candidate_array candidates = {0};

	if (!attachment || has_attached_dump(attachments, pid, born) ||
	    recording_is_injected(catalog->clock.recording))
		return NULL;
	candidates_add_attached(&candidates, attachment, "/tmp");
	struct dump_probe *probe = dump_probe_create(catalog, candidates.items, 0);
	struct jit_source *source = jit_catalog_add(catalog, candidates.items->path, pid, 0);

	source->unmarked = source->is_read_code = true;
	dump_probe_accept(probe, catalog, source);
	dump_probe_destroy(probe);
	jit_catalog_list(catalog, source);
	return source;
}
