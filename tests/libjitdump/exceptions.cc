// Throws through generated code and takes a backtrace() from beneath it. Prints what worked.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <execinfo.h>
#include <jitdump.h>
#include <sys/mman.h>

// Calls its argument, from a frame that only CFI describes.
#if defined(__x86_64__)
// sub rsp, 40; call rdi; add rsp, 40; ret
static const uint8_t bytes[] = {0x48, 0x83, 0xec, 40, 0xff, 0xd7, 0x48, 0x83, 0xc4, 40, 0xc3};
static const int frame = 40;
#else
// str x30, [sp, #-48]!; blr x0; ldr x30, [sp], #48; ret
static const uint32_t bytes[] = {0xf81d0ffe, 0xd63f0000, 0xf84307fe, 0xd65f03c0};
static const int frame = 48;
#endif

static int depth()
{
	void *frames[64];

	return backtrace(frames, 64);
}

static void throw_depth()
{
	throw depth();
}

int main()
{
	char *start = static_cast<char *>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
					       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	jitdump_options options = {};
	jitdump_code code = {};
	jitdump_writer *writer;
	jitdump_cfi *cfi;

	memcpy(start, bytes, sizeof(bytes));
	__builtin___clear_cache(start, start + sizeof(bytes));
	jitdump_cfi_create(JITDUMP_ARCH_HOST, &cfi);
	jitdump_cfi_prologue(cfi, 4, JITDUMP_FRAME_FIXED, frame);
	jitdump_cfi_epilogue(cfi, sizeof(bytes));
	options.size = sizeof(options);
	options.flags = JITDUMP_REGISTER_CFI;
	code.size = sizeof(code);
	code.name = "trampoline";
	code.start = start;
	code.length = sizeof(bytes);
	code.cfi = cfi;
	if (jitdump_open(&options, &writer) || jitdump_write_code(writer, &code))
		return 1;
	jitdump_cfi_destroy(cfi);
	try {
		reinterpret_cast<void (*)(void (*)())>(start)(throw_depth);
	} catch (int beneath) {
		printf("caught, %d frames deeper\n", beneath - depth());
	}
	return jitdump_close(writer);
}
