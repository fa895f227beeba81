/* The shared memory lies just after a tag: an inaccessible page that /proc/self/maps shows under
 * the name of an empty memfd. A copy of the library first maps a page named as a claim, and renames
 * it as the tag only if it then sees no other claim or tag. If two copies race, at least one sees
 * the other and tries again. */
#include "libjitdump/file/rendezvous.h"
#include "libjitdump/support/descriptor.h"
#include "libjitdump/support/proc.h"

#include <stdalign.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The number is the version of struct jd_dump. Copies with different versions share nothing. */
#define JD_STATE_TAG "libjitdump-state-1"
#define JD_CLAIM_TAG "libjitdump-claim-1"
#define JD_MEMFD_PATH(name) "/memfd:" name JD_DELETED_SUFFIX
#define JD_CLAIM_ATTEMPTS 1000

/* The kernel already orders the mapping before its discovery. `ready` tells race detectors so. */
struct jd_shared_region {
	unsigned ready;
	alignas(64) char memory[];
};

struct jd_tags {
	struct jd_shared_region *state;
	unsigned claims;
};

static void note_tag(const struct jd_mapping *mapping, void *context)
{
	struct jd_tags *tags = (struct jd_tags *)context;

	if (!strcmp(mapping->path, JD_MEMFD_PATH(JD_STATE_TAG)))
		tags->state = (struct jd_shared_region *)mapping->end;
	else if (!strcmp(mapping->path, JD_MEMFD_PATH(JD_CLAIM_TAG)))
		tags->claims++;
}

static int map_tag(void *page, size_t size, const char *name)
{
	int fd = jd_memfd_create(name);

	if (fd < 0)
		return fd;
	int error = mmap(page, size, PROT_NONE, MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED
			    ? jd_errno()
			    : 0;
	close(fd);
	return error;
}

/* -EAGAIN if another copy is claiming too. */
static int try_claim(size_t size, void **memory)
{
	size_t page = sysconf(_SC_PAGESIZE);
	struct jd_tags tags = {0};

	size += sizeof(struct jd_shared_region);
	char *region = (char *)mmap(NULL, page + size, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (region == MAP_FAILED)
		return jd_errno();
	struct jd_shared_region *shared = (struct jd_shared_region *)(region + page);
	__atomic_store_n(&shared->ready, 1, __ATOMIC_SEQ_CST);
	int error = map_tag(region, page, JD_CLAIM_TAG);
	if (!error)
		error = jd_for_each_mapping(note_tag, &tags);
	if (!error && !tags.state)
		error = tags.claims > 1 ? -EAGAIN : map_tag(region, page, JD_STATE_TAG);
	if (jd_is_unavailable(error))
		error = 0;
	if (error || tags.state)
		munmap(region, page + size);
	if (error)
		return error;
	if (tags.state)
		shared = tags.state;
	*memory = shared->memory;
	return __atomic_load_n(&shared->ready, __ATOMIC_SEQ_CST) ? 0 : -EAGAIN;
}

int jd_rendezvous(size_t size, void **memory)
{
	int error = try_claim(size, memory);
	uint32_t random = syscall(SYS_gettid);

	for (int attempt = 1; error == -EAGAIN && attempt < JD_CLAIM_ATTEMPTS; attempt++) {
		random = random * 1664525 + 1013904223;
		struct timespec pause = {.tv_nsec = (long)(random >> 12)};

		nanosleep(&pause, NULL);
		error = try_claim(size, memory);
	}
	return error;
}
