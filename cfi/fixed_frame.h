#ifndef CFI_FIXED_FRAME_H
#define CFI_FIXED_FRAME_H

#include <stdint.h>

/* A frame that other code has set up, and that is the same at every instruction. It has the return
 * address on top, and the saved registers below that. */
struct fixed_frame {
	uint32_t size;		       /* with the return address */
	uint8_t saved_count, saved[8]; /* DWARF numbers, in the order in which they were pushed */
};

#endif
