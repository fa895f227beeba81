/* What HotSpot's generated code looks like on each architecture. Registers go by their DWARF
 * numbers. */
#ifndef AGENT_JVMTI_MACHINE_MACHINE_H
#define AGENT_JVMTI_MACHINE_MACHINE_H

#include "agent/common/code_pattern.h"
#include "agent/jvmti/hotspot/metadata.h"

/* Below an interpreted frame's record lie the caller's stack pointer, the frame's own last one, and
 * then the method. */
#define CALLERS_SP_SLOT (-8)
#define METHOD_SLOT (-24)

/* An instruction that saves the bytecode pointer in the frame. */
struct position_store {
	size_t end; /* its end, or 0 if there is none */
	int32_t slot;
};

struct hotspot_machine {
	uint16_t elf_machine;
	struct code_pattern enter, leave; /* each begins to build or to remove a frame record */
	struct code_pattern fillers[3];	  /* what lies between pieces of code */

	/* What takes down a compiled method's frame of this size. */
	struct code_pattern (*epilogue)(int32_t frame_size);
	/* Whether a stub starts here through which a method calls interpreted code. NULL if such a
	 * call leaves the stack as it was. */
	bool (*is_call_stub)(struct span code, size_t offset);

	/* Where a call pushes the return address, two blobs differ from other stubs because they
	 * are jumped to. The first pattern begins the safepoint blob for loops. With the second and
	 * an offset of 32 bits, the exception blob loads the throwing pc into its register. */
	struct code_pattern loop_safepoint, load_throwing_pc;
	uint8_t throwing_pc_register;

	/* The interpreter. Each function takes the code of one codelet. */
	uint8_t method_register, position_register;
	/* The register in which the entry of an ordinary method gets its caller's stack pointer, or
	 * -1 if the entry does not show that. */
	int (*callers_sp_register)(struct span entry);
	/* The offset by which a method's entry has stored the method in METHOD_SLOT, or 0 if it
	 * builds no frame in a known way. */
	size_t (*find_method_stored)(struct span entry, const struct metadata *layout);
	/* Whether such an entry shows that the bytecode follows its ConstMethod. */
	bool (*computes_position)(struct span entry, const struct metadata *layout);
	/* Where an invoke saves its position. Those stores do not count that belong to a call of
	 * the JVM, which most invokes skip. */
	struct position_store (*find_position_saved)(struct span invoke);
};

extern const struct hotspot_machine hotspot_x86_64, hotspot_aarch64;

#if defined(__x86_64__) && defined(__LP64__)
#define HOTSPOT_HOST (&hotspot_x86_64)
#elif defined(__AARCH64EL__) && defined(__LP64__)
#define HOTSPOT_HOST (&hotspot_aarch64)
#else
#define HOTSPOT_HOST NULL
#endif

#endif
