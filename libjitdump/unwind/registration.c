#include "libjitdump/unwind/registration.h"

#include <dlfcn.h>

/* Unlike __register_frame(), this pair allocates nothing, and so cannot crash for want of memory.
 */
extern void __register_frame_info(const void *frames, void *object) __attribute__((weak));
extern void *__deregister_frame_info(const void *frames) __attribute__((weak));

struct jd_registration {
	const struct jd_unwinders *unwinders;
	struct jd_buffer frames;
	/* libgcc's `struct object`, which takes 6 or 7 words and is frozen by its ABI. */
	void *objects[JD_MAX_UNWINDERS][8];
};

static void add_unwinder(struct jd_unwinders *unwinders, void (*add)(const void *, void *),
			 void *(*remove)(const void *))
{
	if (!add || !remove || (unwinders->count && unwinders->items[0].add == add))
		return;
	unwinders->items[unwinders->count].add = add;
	unwinders->items[unwinders->count++].remove = remove;
}

int jd_find_unwinders(struct jd_unwinders *unwinders)
{
	/* It is never closed. glibc also keeps it loaded after its first unwinding. */
	void *libgcc = dlopen("libgcc_s.so.1", RTLD_NOW);

	unwinders->count = 0;
	add_unwinder(unwinders, __register_frame_info, __deregister_frame_info);
	if (libgcc)
		add_unwinder(unwinders,
			     (void (*)(const void *, void *))dlsym(libgcc, "__register_frame_info"),
			     (void *(*)(const void *))dlsym(libgcc, "__deregister_frame_info"));
	return unwinders->count ? 0 : -ENOTSUP;
}

static void announce(struct jd_registration *registration)
{
	const struct jd_unwinders *unwinders = registration->unwinders;

	for (size_t i = 0; i < unwinders->count; i++)
		unwinders->items[i].add(registration->frames.data, registration->objects[i]);
}

static void withdraw(const struct jd_registration *registration)
{
	for (size_t i = 0; i < registration->unwinders->count; i++)
		registration->unwinders->items[i].remove(registration->frames.data);
}

int jd_register(const struct jd_unwinders *unwinders, struct jd_fdes fdes, uintptr_t start,
		struct jd_registration **registration)
{
	/* Without its personality routine, an exception would skip the function's handlers. */
	for (size_t i = 0; i < fdes.count; i++) {
		if (fdes.items[i].cie.has_personality)
			return -ENOTSUP;
	}
	struct jd_registration *made = (struct jd_registration *)calloc(1, sizeof(*made));
	if (!made)
		return -ENOMEM;
	made->unwinders = unwinders;
	jd_put_absolute_frames(&made->frames, fdes, start);
	if (made->frames.failed) {
		jd_buffer_deinit(&made->frames);
		free(made);
		return -ENOMEM;
	}
	announce(made);
	*registration = made;
	return 0;
}

void jd_registration_move(struct jd_registration *registration, uintptr_t distance)
{
	if (!registration)
		return;
	withdraw(registration);
	eh_move_absolute_frames(registration->frames.data, distance);
	announce(registration);
}

void jd_unregister(struct jd_registration *registration)
{
	if (!registration)
		return;
	withdraw(registration);
	jd_buffer_deinit(&registration->frames);
	free(registration);
}
