#include "cfi/decoders.h"

#include "cfi/aarch64/decoder.h"
#include "cfi/x86/decoder.h"

static const struct decoder *const decoders[] = {
	&x86_64_decoder,
	&aarch64_decoder,
};

const struct decoder *decoder_for(const struct arch *arch)
{
	for (size_t i = 0; arch && i < COUNT_OF(decoders); i++) {
		if (decoders[i]->elf_machine == arch->elf_machine)
			return decoders[i];
	}
	return NULL;
}
