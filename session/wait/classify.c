#include "session/wait/classify.h"

#include "runtimes/descriptor/code_name.h"
#include "runtimes/descriptor/folding.h"
#include "runtimes/descriptor/runtime.h"

/* A system call is known by the kernel's frames, or by this many of the user's. */
#define CALL_FRAMES 4
/* A function further out than this does not say what a wait is. */
#define RULE_FRAMES 48

static enum wait_kind kind_of_descriptor(enum wait_descriptor descriptor, enum wait_kind unknown)
{
	static const enum wait_kind kinds[WAIT_DESCRIPTORS] = {
		[WAIT_ON_SOCKET] = WAIT_NETWORK,   [WAIT_ON_FILE] = WAIT_DISK,
		[WAIT_ON_PROCESS] = WAIT_CHILD,	   [WAIT_ON_PIPE] = WAIT_PIPE,
		[WAIT_ON_DEVICE] = WAIT_PIPE,	   [WAIT_ON_TIMER] = WAIT_SLEEP,
		[WAIT_ON_EVENT] = WAIT_EVENT_LOOP,
	};

	return kinds[descriptor] ? kinds[descriptor] : unknown;
}

enum wait_kind wait_kind_of_reason(struct wait_reason reason)
{
	switch (reason.call) {
	case WAIT_CALL_SLEEP:
	case WAIT_CALL_SIGNAL:
		return WAIT_SLEEP;
	case WAIT_CALL_FUTEX:
	case WAIT_CALL_LOCK:
		return WAIT_LOCK;
	case WAIT_CALL_POLL:
		return kind_of_descriptor(reason.descriptor, WAIT_EVENT_LOOP);
	case WAIT_CALL_EPOLL:
		return WAIT_EVENT_LOOP;
	case WAIT_CALL_READ:
	case WAIT_CALL_WRITE:
		return kind_of_descriptor(reason.descriptor, WAIT_OTHER);
	case WAIT_CALL_SOCKET:
	case WAIT_CALL_ACCEPT:
		return WAIT_NETWORK;
	case WAIT_CALL_FILE:
		return WAIT_DISK;
	case WAIT_CALL_CHILD:
		return WAIT_CHILD;
	default:
		return WAIT_OTHER;
	}
}

#define ANY UINT32_MAX

static const struct wait_rule kernel_rules[] = {
	{ANY, WAIT_DISK,
	 .functions =
		 PATTERNS("io_schedule*", "*_wait_bit*", "*wait_on_page*", "*_fsync*", "jbd2_*",
			  "ext4_*", "xfs_*", "btrfs_*", "nfs_*", "blk_*", "balance_dirty_pages*")},
	{ANY, WAIT_LOCK,
	 .functions = PATTERNS("*futex*", "*sys_flock", "fcntl_setlk", "*semtimedop", "rwsem_down*",
			       "__mutex_lock*")},
	{ANY, WAIT_SLEEP,
	 .functions = PATTERNS("*nanosleep*", "*sys_pause", "*sigsuspend", "*sigtimedwait")},
	{ANY, WAIT_CHILD,
	 .functions =
		 PATTERNS("do_wait", "*sys_wait*", "kernel_wait*", "kernel_clone", "_do_fork")},
	{ANY, WAIT_EVENT_LOOP,
	 .functions = PATTERNS("ep_poll", "*epoll_*wait*", "io_cqring_wait", "eventfd_read")},
	{ANY, WAIT_NETWORK,
	 .functions = PATTERNS("sk_wait_*", "sk_stream_wait_*", "sock_*msg*", "sock_read_iter",
			       "sock_write_iter", "unix_stream_*", "inet_*", "tcp_*",
			       "*sys_accept*", "*sys_connect*", "*sys_recv*", "*sys_send*")},
	{ANY, WAIT_PIPE,
	 .functions =
		 PATTERNS("*pipe_read", "*pipe_write", "fifo_open", "*tty_read", "*tty_write")},
	/* The frames do not say what the descriptors are. Most are sockets. */
	{ANY, WAIT_NETWORK,
	 .functions = PATTERNS("do_select", "core_sys_select", "do_sys_poll", "do_poll*")},
	{0},
};

static const struct wait_rule library_rules[] = {
	{ANY, WAIT_SLEEP,
	 .functions = PATTERNS("*nanosleep*", "*sleep", "*pause", "*sigsuspend", "*sigtimedwait*")},
	{ANY, WAIT_LOCK,
	 .functions =
		 PATTERNS("*futex*", "*lll_lock*", "*pthread_cond_*wait*", "*pthread_*lock*",
			  "*pthread_*join*", "*pthread_barrier_wait", "*sem_*wait*", "*flock")},
	{ANY, WAIT_EVENT_LOOP, .functions = PATTERNS("*epoll_*wait*")},
	{ANY, WAIT_CHILD,
	 .functions = PATTERNS("*wait[34]", "*waitpid", "*waitid", "*vfork", "*spawni*")},
	{ANY, WAIT_NETWORK,
	 .functions = PATTERNS("*recv", "*recvfrom", "*recv*msg", "*send", "*sendto", "*send*msg",
			       "*accept", "*accept4", "*connect", "*poll", "*select")},
	{ANY, WAIT_DISK,
	 .functions = PATTERNS("*fsync", "*fdatasync", "*msync", "*pread*", "*pwrite*")},
	{0},
};

/* The names of a stack's functions, each followed by a NUL. */
struct names {
	struct buffer kernel, library, functions;
	struct buffer generated; /* those of `functions` that are in the program's language */
};

static void names_deinit(struct names *names)
{
	buffer_deinit(&names->kernel);
	buffer_deinit(&names->library);
	buffer_deinit(&names->functions);
	buffer_deinit(&names->generated);
}

static bool is_generated(const struct image *image)
{
	return image_is_memory(image) || image_is_bytecode(image) || image_is_jit(image);
}

static void add_function(struct names *names, struct image *image, const char *name)
{
	struct code_producer producer = {.is_generated = is_generated(image),
					 .runtime =
						 is_generated(image) ? image_runtime(image) : NULL};
	AUTO(buffer_deinit) struct buffer parsed = {0};

	code_name_read(name, &producer, &parsed);
	buffer_string(&names->functions, (const char *)parsed.data);
	if (is_generated(image))
		buffer_string(&names->generated, (const char *)parsed.data);
}

static void add_inlined(struct names *names, struct image *image, uint64_t position)
{
	const struct source_location *sources;
	size_t count = image_may_inline(image) ? image_sources(image, position, &sources) : 0;

	for (size_t i = 0; i < count; i++) {
		if (sources[i].function)
			add_function(names, image, sources[i].function);
	}
}

/* Only the names that a rule may need are looked up, since that loads a file's symbols. */
static void read_names(struct names *names, struct raw_stack stack, bool of_call, bool of_runtime)
{
	for (size_t i = 0, user = 0; i < stack.depth && user < RULE_FRAMES; i++) {
		const struct code_position *code = &stack.code_positions[i];
		struct image *image = code_position_image(code);
		bool in_kernel = code->key & CODE_IN_KERNEL;
		struct symbol symbol;

		user += !in_kernel;
		if (!image || code->key & CODE_IS_MARK)
			continue;
		bool tells_call = of_call && user <= CALL_FRAMES &&
				  (in_kernel || is_system_library(image_path(image)));
		bool tells_more = of_runtime && !in_kernel;

		if ((!tells_call && !tells_more) || !image_symbol(image, code->position, &symbol))
			continue;
		if (tells_call)
			buffer_string(in_kernel ? &names->kernel : &names->library, symbol.name);
		if (tells_more && image_is_jit(image))
			add_inlined(names, image, code->position);
		if (tells_more)
			add_function(names, image, symbol.name);
	}
}

static bool has_function(const struct wait_rule *rule, const struct buffer *names)
{
	size_t left = rule->depth ? rule->depth : SIZE_MAX;

	for (size_t at = 0; at < names->size && left--;) {
		const char *name = (const char *)names->data + at;

		if (patterns_match(rule->functions, name))
			return true;
		at += strlen(name) + 1;
	}
	return false;
}

/* WAIT_NONE if no rule fits. A rule with a depth is matched against `generated`. */
static enum wait_kind apply_rules(const struct wait_rule *rule, enum wait_kind kind,
				  const struct buffer *names, const struct buffer *generated)
{
	for (; rule && rule->functions; rule++) {
		if (rule->from & WAIT_BIT(kind) &&
		    has_function(rule, rule->depth ? generated : names))
			return rule->to;
	}
	return WAIT_NONE;
}

/* Whether the stack is whole, and has only code of the runtime and of the system. */
static bool is_runtimes_own(struct raw_stack stack, const struct runtime *runtime)
{
	bool has_runtime = false;

	for (size_t i = 0; i < stack.depth; i++) {
		const struct code_position *code = &stack.code_positions[i];
		struct image *image = code_position_image(code);

		if (code->key & CODE_IN_KERNEL)
			continue;
		if (!image || is_generated(image))
			return false;
		if (is_system_library(image_path(image)))
			continue;
		if (runtime_of_file(image_path(image)) != runtime &&
		    !patterns_match_file(runtime->folding->libraries, image_path(image)))
			return false;
		has_runtime = true;
	}
	return has_runtime && stack.end == STACK_END_OUTERMOST;
}

enum wait_kind wait_classify(struct raw_stack stack, enum wait_kind by_call,
			     const struct thread *thread)
{
	const unsigned resting = WAITS_IN_FUTEX | WAIT_BIT(WAIT_SLEEP);
	uint32_t runtimes = thread->process->runtimes;
	AUTO(names_deinit) struct names names = {0};
	enum wait_kind kind = by_call;

	read_names(&names, stack, !by_call, runtimes);
	kind = kind ? kind : apply_rules(kernel_rules, kind, &names.kernel, &names.generated);
	kind = kind ? kind : apply_rules(library_rules, kind, &names.library, &names.generated);
	kind = kind ? kind : WAIT_OTHER;
	for (size_t i = 0; i < runtime_count; i++) {
		const struct folding_rules *rules = known_runtimes[i]->folding;

		if (!(runtimes >> i & 1) || !rules)
			continue;
		enum wait_kind refined =
			apply_rules(rules->waits, kind, &names.functions, &names.generated);

		if (refined)
			return refined;
		if (rules->has_idle_threads && resting & WAIT_BIT(kind) &&
		    is_runtimes_own(stack, known_runtimes[i]))
			return WAIT_IDLE;
	}
	return kind;
}
