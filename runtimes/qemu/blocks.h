/* Finds the translation blocks of QEMU's user-mode emulator in its memory. */
#ifndef RUNTIMES_QEMU_BLOCKS_H
#define RUNTIMES_QEMU_BLOCKS_H

#include "runtimes/frames/block_finder.h"

#define QEMU_GUEST_PREFIX "guest:"

extern const struct block_finder qemu_block_finder;

#endif
