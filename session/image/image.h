/* An image is what a mapping shows: an ELF file, a JIT function, an interpreted function, memory,
 * or the kernel. It answers questions about symbols, lines and bytes at a position. A position is a
 * file offset, or an address in the kernel and in memory.
 *
 * Nothing is opened or read until it is needed. A store and its images serve one thread at a time;
 * code.h has the parts that an unwinder can share. */
#ifndef SESSION_IMAGE_IMAGE_H
#define SESSION_IMAGE_IMAGE_H

#include "genelf/kind.h"
#include "session/image/common/recorded.h"
#include "session/image/common/symbol.h"
#include "session/search/options.h"

struct genelf_function;
struct jit_bytecode;
struct jit_function;
struct image;
struct image_store;

/* The store owns its images and all that they return. The observer must outlive it. */
struct image_store *image_store_create(const struct image_machine *machine,
				       const struct observer *observer);
void image_store_destroy(struct image_store *store);
/* Lets the pages that have been read from the images' files leave resident memory. */
void image_store_release(struct image_store *store);
/* Call it before any look-up. The strings must outlive the store. */
void image_store_set_search(struct image_store *store, const struct image_search *search);

/* The image_for_ functions copy their strings. `id` is the recorded build id, or NULL. */

/* A file or "[vdso]". There is one image for each path and build. If the file is missing or is
 * another build, and no copy is found, the first look-up warns and all look-ups fail. `identity`
 * may be NULL. */
struct image *image_for_file(struct image_store *store, const char *path,
			     const struct mapped_identity *identity);
/* The same for a DSO that inject wrote. */
struct image *image_for_jit_dso(struct image_store *store, const char *path,
				const struct mapped_identity *identity);
/* Memory with nothing behind it, such as "//anon"; one image for each name. */
struct image *image_for_memory(struct image_store *store, const char *name);
/* The same for memory in which a process may generate code. If the process has a text map, the
 * image takes its path and its symbols from the map. */
struct image *image_for_code_memory(struct image_store *store, const char *name, uint32_t pid);
/* The image to use for a position in the process `pid`. A forked child inherits its parent's
 * memory, but the child's own text map takes precedence. Any other image is returned as it is. */
struct image *image_in_process(struct image *image, uint32_t pid, uint64_t position);
/* "[kernel.kallsyms]". The symbol `reference` was at `address`, which is 0 if it was hidden. */
struct image *image_for_kernel(struct image_store *store, const struct build_id *id,
			       const char *reference, uint64_t address);
struct image *image_for_module(struct image_store *store, const char *path,
			       const struct build_id *id, uint64_t start);
/* Code that the kernel announced with one name, such as a BPF program. */
struct image *image_for_kernel_symbol(struct image_store *store, const char *name, uint64_t start,
				      uint64_t size);
/* A function from a dump. It has the same answers as its DSO at `path` would, with the code at
 * genelf_text_offset(). Any thread may call this one. */
struct image *image_for_jit(struct image_store *store, const char *path,
			    struct jit_function *function);
/* An interpreted function, which must outlive the store. Positions are offsets in its bytecode, and
 * the bytecode's length stands for an unknown position. All such images are named
 * "[interpreted]". */
struct image *image_for_bytecode(struct image_store *store, const struct jit_bytecode *bytecode);
/* The DSO of an interpreted function has two bytes for each offset in the bytecode. A frame points
 * at the second, because newer hotspots subtract one from a caller's address. Two extra offsets
 * follow. The first stands for an unknown offset and has no line. The second is in no frame, and
 * its line gives the function's file. */
#define BYTECODE_DSO_STEP 2
#define BYTECODE_DSO_EXTRA 2
/* An interpreted function, with the name and lines of a DSO that has offset 0 of the bytecode at
 * `position`. */
struct image *image_for_bytecode_dso(struct image_store *store, struct image *dso,
				     uint64_t position, uint64_t length);

/* Makes an image like `other`, which is in another store. For a JIT function, `function` replaces
 * the function of `other`. */
struct image *image_like(struct image_store *store, const struct image *other,
			 struct jit_function *function);

/* Starts to read the symbols of the kernel or a module in the background, because the kernel is
 * slow to list them. It does nothing for other images. */
void image_prefetch(struct image *image);

const char *image_path(struct image *image);
/* The name in perf's "Shared Object" column: "libc.so.6", "[kernel.kallsyms]", "[ext4]", or
 * "[JIT] tid 12" for a text map. */
const char *image_short_name(struct image *image);

/* Call it whenever a process maps the image. */
void image_note_process(struct image *image, uint32_t pid);
uint32_t image_last_process(const struct image *image);
/* The runtime of the last process that mapped the image, or NULL. Only runtimes that have their own
 * forms of names, or a known use of the frame pointer, are reported. */
const struct runtime *image_runtime(const struct image *image);
/* Whether it is memory that no file or dump describes; a text map may name it. */
bool image_is_memory(const struct image *image);
bool image_has_text_map(struct image *image);
bool image_is_bytecode(const struct image *image);
/* Whether it is a JIT function: one from a dump, or the DSO that inject wrote for one. */
bool image_is_jit(const struct image *image);
/* NULL unless it is a function from a dump. */
const struct jit_function *image_jit_function(const struct image *image);
/* What a JIT has said of the function; all zeros for any other image. Once a symbol has been looked
 * up in the image, any thread may call it. */
struct genelf_kind image_jit_kind(struct image *image);

enum image_state {
	IMAGE_USABLE,	 /* a file that could be opened, a JIT function, or the kernel's code */
	IMAGE_MISSING,	 /* a file that could not be opened */
	IMAGE_CHANGED,	 /* a file that is not the recorded one */
	IMAGE_GENERATED, /* memory in which a process may generate code */
	IMAGE_NO_CODE,	 /* other memory */
};

/* Opens a file if that has not been tried. */
enum image_state image_state(struct image *image);

/* The build id of the file, vDSO, kernel or module that is on this machine. Returns false, without
 * a warning, if it has none or is not the recorded one. */
bool image_build_id(struct image *image, struct build_id *id);

/* The recorded build id if there is one, and otherwise as image_build_id(). */
bool image_known_id(struct image *image, struct build_id *id);

/* The fingerprint that our recorder noted for a file, or 0. See load/identity.h. */
uint64_t image_fingerprint(const struct image *image);

struct displaced_file {
	const char *path; /* the path that the file had */
	struct span bytes;
	struct build_id id;
};

/* Returns true if the recording has a copy of the file, and its path no longer leads to it. */
bool image_displaced_file(struct image *image, struct displaced_file *file);

/* Returns false where no symbol covers the position. */
bool image_symbol(struct image *image, uint64_t position, struct symbol *symbol);

/* Finds what an instruction's operand may refer to: a function, a variable, or a slot such as
 * "malloc@got". The symbol's start is an ELF address. */
bool image_referent(struct image *image, uint64_t elf_address, struct symbol *symbol);

/* All the lines of a JIT function or an interpreted one; NULL for any other image. */
const struct genelf_function *image_description(struct image *image);
/* Starts to decompress a file's DWARF in the background, ahead of image_sources(). */
void image_expect_sources(struct image *image);
/* Returns false if the image is known, at little cost, to have no inlined calls. */
bool image_may_inline(struct image *image);
/* Finds the inlined calls at a position, innermost first, followed by the function that holds them.
 * Returns the number of entries, which is 0 where there is no debug information. */
size_t image_sources(struct image *image, uint64_t position,
		     const struct source_location **sources);

/* Converts a position to the address that the ELF file gives it. In a JIT function, the two
 * are equal. */
bool image_address(struct image *image, uint64_t position, uint64_t *elf_address);
/* Reads from the file's PT_LOAD segments, or from a JIT function's code. */
bool image_read(struct image *image, uint64_t elf_address, void *out, size_t size);

#endif
