#ifndef CFI_AARCH64_DECODER_H
#define CFI_AARCH64_DECODER_H

#include "cfi/analysis/instruction.h"

extern const struct decoder aarch64_decoder;

#endif
