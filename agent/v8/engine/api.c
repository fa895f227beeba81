#include "agent/v8/engine/api.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum {
	OLDEST_V8 = 10, /* Node 18's */
	/* Before this version, asking for the current isolate too early gives another library's
	 * thread-specific data. */
	FIRST_V8_WITH_THREAD_LOCALS = 11,
};

struct v8_api v8;

static const volatile bool *is_v8_initialized;

bool find_symbol(void *variable, const char *name)
{
	void *address = dlsym(RTLD_DEFAULT, name);

	memcpy(variable, &address, sizeof(address));
	if (!address)
		dlerror(); /* or the host would take the error for its own */
	return address;
}

/* A mangled name holds the types of the arguments, so finding it also proves them. */
static bool find_isolate_functions(void)
{
	return find_symbol(&v8.try_get_current_isolate, "_ZN2v87Isolate13TryGetCurrentEv") &&
	       find_symbol(&v8.is_in_context, "_ZN2v87Isolate9InContextEv") &&
	       find_symbol(&v8.current_context, "_ZN2v87Isolate17GetCurrentContextEv") &&
	       find_symbol(&v8.request_interrupt,
			   "_ZN2v87Isolate16RequestInterruptEPFvPS0_PvES2_") &&
	       find_symbol(&v8.set_event_handler,
			   "_ZN2v87Isolate22SetJitCodeEventHandlerENS_19JitCodeEventOptionsE"
			   "PFvPKNS_12JitCodeEventEE") &&
	       find_symbol(&v8.deoptimize_all,
			   "_ZN2v87Isolate37LocaleConfigurationChangeNotificationEv") &&
	       find_symbol(&v8.code_range, "_ZN2v87Isolate12GetCodeRangeEPPvPm") &&
	       find_symbol(&v8.embedded_code_range, "_ZN2v87Isolate20GetEmbeddedCodeRangeEPPKvPm");
}

static bool find_node_functions(void)
{
	return find_symbol(&v8.environment_of,
			   "_ZN4node21GetCurrentEnvironmentEN2v85LocalINS0_7ContextEEE") &&
	       find_symbol(&v8.add_cleanup_hook,
			   "_ZN4node25AddEnvironmentCleanupHookEPN2v87IsolateEPFvPvES3_") &&
	       find_symbol(&v8.interrupt_environment,
			   "_ZN4node16RequestInterruptEPNS_11EnvironmentEPFvPvES2_");
}

static bool find_script_functions(void)
{
	return (find_symbol(&v8.script_id, "_ZNK2v813UnboundScript8ScriptIdEv") ||
		find_symbol(&v8.script_id, "_ZNK2v813UnboundScript5GetIdEv")) &&
	       find_symbol(&v8.script_name, "_ZN2v813UnboundScript13GetScriptNameEv") &&
	       find_symbol(&v8.script_url, "_ZN2v813UnboundScript12GetSourceURLEv") &&
	       find_symbol(&v8.line_number, "_ZN2v813UnboundScript13GetLineNumberEi") &&
	       find_symbol(&v8.is_string, "_ZNK2v85Value12FullIsStringEv") &&
	       find_symbol(&v8.string_length, "_ZNK2v86String6LengthEv") &&
	       (find_symbol(&v8.write_utf8, "_ZNK2v86String11WriteUtf8V2EPNS_7IsolateEPcmiPm") ||
		find_symbol(&v8.write_utf8, "_ZNK2v86String9WriteUtf8EPNS_7IsolateEPcmiPm") ||
		find_symbol(&v8.write_utf8, "_ZNK2v86String9WriteUtf8EPNS_7IsolateEPciPii"));
}

#define GC_CALLBACK "CallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEPvES4_"

static bool find_gc_functions(void)
{
	return find_symbol(&v8.add_gc_prologue,
			   "_ZN2v87Isolate21AddGCPrologue" GC_CALLBACK "S2_") &&
	       find_symbol(&v8.add_gc_epilogue,
			   "_ZN2v87Isolate21AddGCEpilogue" GC_CALLBACK "S2_") &&
	       find_symbol(&v8.remove_gc_prologue,
			   "_ZN2v87Isolate24RemoveGCPrologue" GC_CALLBACK) &&
	       find_symbol(&v8.remove_gc_epilogue, "_ZN2v87Isolate24RemoveGCEpilogue" GC_CALLBACK);
}

static bool find_code_event_functions(void)
{
	return find_symbol(&v8.init_code_event_handler,
			   "_ZN2v816CodeEventHandlerC2EPNS_7IsolateE") &&
	       find_symbol(&v8.enable_code_event_handler, "_ZN2v816CodeEventHandler6EnableEv") &&
	       find_symbol(&v8.disable_code_event_handler, "_ZN2v816CodeEventHandler7DisableEv") &&
	       find_symbol(&v8.deinit_code_event_handler, "_ZN2v816CodeEventHandlerD2Ev");
}

const char *v8_api_load(void)
{
	if (!find_symbol(&v8.version, "_ZN2v82V810GetVersionEv"))
		return "this program exports no V8";
	long major = strtol(v8.version(), NULL, 10);

	if (major < OLDEST_V8)
		return "the V8 agent needs Node 18 or later";
	if (!find_isolate_functions() || !find_node_functions() ||
	    (major < FIRST_V8_WITH_THREAD_LOCALS &&
	     !find_symbol(&is_v8_initialized, "_ZN4node11per_process14v8_initializedE")))
		return "this program does not export the functions of V8 and Node that the agent "
		       "needs";
	find_symbol(&v8.source_map_url, "_ZN2v813UnboundScript19GetSourceMappingURLEv");
	v8.has_gc_callbacks = find_gc_functions();
	v8.has_code_event_handlers = find_code_event_functions();
	v8.has_scripts = find_script_functions();
	return NULL;
}

struct v8_isolate *v8_current_isolate(void)
{
	return !is_v8_initialized || *is_v8_initialized ? v8.try_get_current_isolate() : NULL;
}

bool v8_debug_constant(const char *name, int *value)
{
	const int *constant;

	if (!find_symbol(&constant, name))
		return false;
	*value = *constant;
	return true;
}
