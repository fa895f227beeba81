/* What JVMTI does not tell about HotSpot's code, read from the JVM's own structures. */
#ifndef AGENT_JVMTI_HOTSPOT_HOTSPOT_H
#define AGENT_JVMTI_HOTSPOT_HOTSPOT_H

#include "agent/jvmti/hotspot/metadata.h"
#include "base/span.h"

/* The layout of the JVM's structures. After hotspot_init(), any thread may use it. */
struct hotspot {
	struct vm_field only_heap, heaps, array_length, array_items;
	struct vm_field heap_memory, heap_segments, heap_segment_shift, space_low, space_high;
	struct vm_field blob_size, frame_size, frame_complete;
	/* These three are addresses in older JVMs, and offsets in newer ones. */
	struct vm_field code_start, entry, verified_entry;
	struct vm_field osr_entry, entry_bci, stubs, tier;
	struct vm_field interpreter, queue_buffer, queue_end, codelet_size, codelet_description;
	size_t block_header_size, codelet_header_size;
	struct metadata metadata;   /* not yet proved */
	const char *metadata_fault; /* what metadata_init() returned */
};

#define NO_OFFSET SIZE_MAX

/* A compiled method or a native method's wrapper. Offsets count from its code, or are NO_OFFSET. */
struct nmethod {
	int32_t frame_size; /* in bytes, with the return address */
	size_t entry, verified_entry, osr_entry;
	size_t frame_complete; /* where the prologue ends */
	size_t stubs;	       /* where the method's own code ends */
	int tier;	       /* 0 for a wrapper, 1 to 3 for C1, 4 for the optimising compiler */
};

/* A piece of the interpreter. */
struct codelet {
	size_t start, end; /* its code, after a header and perhaps padding */
	const char *description;
};

/* The description of the codelet that enters a method which is neither native nor synchronised. */
#define ORDINARY_ENTRY "method entry point (kind = zerolocals)"

static inline struct span codelet_bytes(const void *interpreter, const struct codelet *codelet)
{
	return (struct span){(const uint8_t *)interpreter + codelet->start,
			     codelet->end - codelet->start};
}

/* `address` is any address in the JVM's library. Returns NULL, or the name of what is missing. */
const char *hotspot_init(struct hotspot *vm, const void *address);

/* The JVM must be keeping the method alive, as it does during an event. Returns false if what it
 * finds does not fit the code. */
bool hotspot_find_nmethod(const struct hotspot *vm, const void *code, size_t size,
			  struct nmethod *method);

/* Replaces `codelet`, at first all zeros, by the next one. Returns false at the end, or at once if
 * `code` is not the interpreter. */
bool hotspot_next_codelet(const struct hotspot *vm, const void *code, size_t size,
			  struct codelet *codelet);

#endif
