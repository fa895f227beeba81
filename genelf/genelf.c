#include "genelf/genelf.h"

#include <openssl/evp.h>
#include <pthread.h>

#include "genelf/debug_info.h"
#include "genelf/layout.h"

/* Looking a digest up by name takes longer than hashing a function. */
static EVP_MD *sha1;

static void fetch_sha1(void)
{
	sha1 = EVP_MD_fetch(NULL, "SHA1", NULL);
}

/* The hashed bytes hold the code, the name, the lines, the inlined calls, the CFI and the kind, and
 * in the headers the machine and the code's address modulo 8. The rest follows from them. */
static struct error *set_build_id(const struct genelf_layout *layout, struct buffer *file,
				  struct build_id *id)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, fetch_sha1);
	if (!sha1 || !EVP_Digest(file->data, layout->parts[PART_DEBUG_ABBREV].offset, id->bytes,
				 NULL, sha1, NULL))
		return error_create("OpenSSL cannot compute the SHA-1 of a build id; "
				    "enable its default provider in openssl.cnf");
	id->size = BUILD_ID_MAX;
	memcpy(file->data + layout->parts[PART_NOTE].offset + GENELF_BUILD_ID_OFFSET, id->bytes,
	       id->size);
	return NULL;
}

static struct error *refuse(const struct genelf_function *function, const char *fault)
{
	return error_create("cannot make an ELF file for %s: %s", function->name, fault);
}

struct error *genelf_build(const struct genelf_function *function, struct buffer *out,
			   struct build_id *id)
{
	AUTO(buffer_deinit) struct buffer storage = {0}, kind = {0};
	struct genelf_contents contents = {0};
	const char *fault = genelf_check_debug_info(function);

	out->size = 0;
	if (fault)
		return refuse(function, fault);
	genelf_encode_debug_info(function, &storage, &contents);
	genelf_encode_kind(function->kind, &kind);
	contents.parts[PART_KIND] = buffer_span(&kind);
	struct genelf_layout layout = genelf_plan(function, &contents);

	fault = genelf_check(&layout);
	if (fault)
		return refuse(function, fault);
	genelf_emit(&layout, function, &contents, out);
	return id ? set_build_id(&layout, out, id) : NULL;
}
