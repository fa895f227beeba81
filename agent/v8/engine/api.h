/*
 * The parts of V8 and Node that the agent uses, looked up in the running process, so that one build
 * serves every version. A C++ method takes its object as the first argument.
 */
#ifndef AGENT_V8_ENGINE_API_H
#define AGENT_V8_ENGINE_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct v8_isolate;
struct node_environment;

/* A v8::Local. The agent only hands it back, so it may hold a slot's address or the object's. */
struct v8_local;

static inline bool v8_is_empty(const struct v8_local *local)
{
	return (uintptr_t)local <= 1;
}

enum v8_event_type {
	V8_CODE_ADDED,
	V8_CODE_MOVED,
	V8_CODE_REMOVED,
	V8_POSITION,
	V8_POSITIONS_BEGIN,
	V8_POSITIONS_END,
};

enum v8_code_type {
	V8_BYTECODE,
	V8_MACHINE_CODE,
	V8_WASM_CODE
};

/* v8::JitCodeEvent. events.c checks this layout against the first event. */
struct v8_event {
	enum v8_event_type type;
	enum v8_code_type code_type;
	const uint8_t *start;
	size_t length;
	struct v8_local *script;
	void *user_data;
	void *wasm_source_info;
	union {
		struct {
			const char *text; /* with no NUL at its end */
			size_t length;
		} name;
		struct {
			size_t offset;
			size_t character;
			int type;
		} position;
		const uint8_t *new_start;
	};
	struct v8_isolate *isolate;
};

enum v8_event_options {
	V8_NEW_CODE,
	V8_EXISTING_CODE_TOO
};

typedef void v8_gc_callback(struct v8_isolate *isolate, int type, int flags, void *context);

/* v8::CodeEventHandler, and the object that it makes to listen to V8. */
struct v8_code_event_handler {
	const void *methods;
	struct {
		const void *methods;
	} * listener;
	void *room_to_grow[14];
};

struct v8_api {
	const char *(*version)(void);
	struct v8_isolate *(*try_get_current_isolate)(void);
	bool (*is_in_context)(struct v8_isolate *isolate);
	struct v8_local *(*current_context)(struct v8_isolate *isolate);
	void (*request_interrupt)(struct v8_isolate *isolate,
				  void (*callback)(struct v8_isolate *, void *), void *argument);
	void (*set_event_handler)(struct v8_isolate *isolate, enum v8_event_options options,
				  void (*handler)(const struct v8_event *));
	void (*code_range)(struct v8_isolate *isolate, const uint8_t **start, size_t *size);
	void (*embedded_code_range)(struct v8_isolate *isolate, const uint8_t **start,
				    size_t *size);
	/* Isolate::LocaleConfigurationChangeNotification(), the one public call that deoptimises
	 * all code. Besides that it only empties caches, since the locale has not changed. */
	void (*deoptimize_all)(struct v8_isolate *isolate);

	struct node_environment *(*environment_of)(struct v8_local *context);
	void (*add_cleanup_hook)(struct v8_isolate *isolate, void (*hook)(void *), void *argument);
	/* Unlike request_interrupt(), this also wakes a thread that waits in its event loop. */
	void (*interrupt_environment)(struct node_environment *environment,
				      void (*callback)(void *), void *argument);

	bool has_gc_callbacks;
	void (*add_gc_prologue)(struct v8_isolate *isolate, v8_gc_callback *callback, void *context,
				int types);
	void (*add_gc_epilogue)(struct v8_isolate *isolate, v8_gc_callback *callback, void *context,
				int types);
	void (*remove_gc_prologue)(struct v8_isolate *isolate, v8_gc_callback *callback,
				   void *context);
	void (*remove_gc_epilogue)(struct v8_isolate *isolate, v8_gc_callback *callback,
				   void *context);

	bool has_code_event_handlers;
	void (*init_code_event_handler)(struct v8_code_event_handler *handler,
					struct v8_isolate *isolate);
	void (*enable_code_event_handler)(struct v8_code_event_handler *handler);
	void (*disable_code_event_handler)(struct v8_code_event_handler *handler);
	void (*deinit_code_event_handler)(struct v8_code_event_handler *handler);

	/*
	 * These may be called only if `has_scripts`. Some make handles. A V8 that passes a script
	 * has a HandleScope open for it, so the agent needs none of its own.
	 */
	bool has_scripts;
	int (*script_id)(struct v8_local *script);
	struct v8_local *(*script_name)(struct v8_local *script);
	struct v8_local *(*script_url)(struct v8_local *script);
	struct v8_local *(*source_map_url)(struct v8_local *script); /* may be NULL */
	int (*line_number)(struct v8_local *script, int character);  /* from 0, or -1 */
	bool (*is_string)(struct v8_local *value);
	int (*string_length)(struct v8_local *string);
	/* The last two arguments have changed places, and zero suits both orders. */
	void (*write_utf8)(struct v8_local *string, struct v8_isolate *isolate, char *buffer,
			   size_t capacity, uintptr_t zero, uintptr_t another_zero);
};

extern struct v8_api v8;

/* Fills in `v8`, and calls nothing that needs V8 to be initialised. Returns NULL, or a constant
 * sentence that says why the agent cannot work here. */
const char *v8_api_load(void);

/* The isolate that this thread has entered, or NULL. It is safe at any time after v8_api_load(). */
struct v8_isolate *v8_current_isolate(void);

/* Reads one of the constants that V8 exports for debuggers. False if it is absent. */
bool v8_debug_constant(const char *name, int *value);

/* Sets the pointer at `variable` to the symbol's address. False if the process has no such symbol.
 */
bool find_symbol(void *variable, const char *name);

#endif
