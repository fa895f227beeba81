#include "report/code_name.h"

#include <ctype.h>

struct text {
	const char *start, *end;
};

/* The source function, as it is shown: "BARE DETAIL", with no space unless the detail has one. */
struct spelling {
	struct buffer *out;
	size_t bare_end;
};

/* A name fits if it has this beginning and this end, and `spell` takes what is between. Without
 * `spell`, the whole name is the function's. */
struct form {
	const char *prefix, *suffix;
	bool (*spell)(struct text middle, struct spelling *to);
	struct code_kind kind;
};

static const char *find(struct text text, const char *part)
{
	return memmem(text.start, text.end - text.start, part, strlen(part));
}

static const char *find_last(struct text text, const char *part)
{
	const char *last = NULL;

	for (const char *at; (at = find(text, part)); text.start = at + 1)
		last = at;
	return last;
}

static bool take_prefix(struct text *text, const char *prefix)
{
	size_t length = strlen(prefix);
	bool found =
		length <= (size_t)(text->end - text->start) && !memcmp(text->start, prefix, length);

	text->start += found ? length : 0;
	return found;
}

static bool take_suffix(struct text *text, const char *suffix)
{
	size_t length = strlen(suffix);
	bool found = length <= (size_t)(text->end - text->start) &&
		     !memcmp(text->end - length, suffix, length);

	text->end -= found ? length : 0;
	return found;
}

/* Takes a number off the end, with the mark before it. */
static bool take_number(struct text *text, const char *mark)
{
	struct text rest = *text;

	while (rest.end > rest.start && isdigit((unsigned char)rest.end[-1]))
		rest.end--;
	if (rest.end == text->end || !take_suffix(&rest, mark))
		return false;
	*text = rest;
	return true;
}

static void put(struct spelling *to, const char *start, const char *end)
{
	buffer_bytes(to->out, start, end - start);
}

static void put_bare(struct spelling *to, const char *start, const char *end)
{
	put(to, start, end);
	buffer_text(to->out, start == end ? "(anonymous)" : "");
	to->bare_end = to->out->size;
}

/* Puts what is before `split` as the bare name, then the rest. */
static bool put_split(struct spelling *to, struct text text, const char *split)
{
	put_bare(to, text.start, split ? split : text.end);
	put(to, split ? split : text.end, text.end);
	return true;
}

static bool spell_plain(struct text text, struct spelling *to)
{
	return put_split(to, text, NULL);
}

static bool spell_nothing(struct text text, struct spelling *to)
{
	(void)to;
	return text.start == text.end;
}

/* "f app.js:2:18". Both parts may hold spaces, as "get size /my app/a.js:1:1" does. */
static bool spell_v8(struct text text, struct spelling *to)
{
	take_prefix(&text, "'");
	const char *split = find(text, " /");

	if (!split)
		split = find(text, " file:");
	return put_split(to, text, split ? split : find_last(text, " "));
}

/* "f-3", of which 3 is the function's index in its module. */
static bool spell_wasm(struct text text, struct spelling *to)
{
	struct text name = text;

	return take_number(&name, "-") && put_split(to, text, name.end);
}

/* "f (app.js:2:18)", or the place alone. */
static bool spell_spidermonkey(struct text text, struct spelling *to)
{
	const char *split = find(text, " (");
	struct text place = text;

	if (split && take_suffix(&place, ")")) {
		put_bare(to, text.start, split);
		place.start = split + 2;
	} else if (take_number(&text, ":")) {
		put_bare(to, text.start, text.start);
	} else {
		return spell_plain(text, to);
	}
	buffer_text(to->out, " ");
	put(to, place.start, place.end);
	return true;
}

/* "Class.f:/app.py" */
static bool spell_python(struct text text, struct spelling *to)
{
	const char *colon = find(text, ":");

	if (!colon)
		return spell_plain(text, to);
	put_bare(to, text.start, colon);
	buffer_text(to->out, " ");
	put(to, colon + 1, text.end);
	return true;
}

/* "java.util.Map.get(Object)" */
static bool spell_java(struct text text, struct spelling *to)
{
	return put_split(to, text, find(text, "("));
}

/* The same with no tier, or as the JVM's text map has it: "int a.B.f(java.lang.Object, int)". */
static bool spell_untiered_java(struct text text, struct spelling *to)
{
	const char *open = find(text, "(");
	struct text head = {text.start, open};

	if (!open || text.end[-1] != ')' || find(text, ":"))
		return false;
	const char *space = find(head, " ");

	head.start = space ? space + 1 : head.start;
	if (!find(head, ".") || find(head, " "))
		return false;
	put_bare(to, head.start, open);
	for (const char *word = open, *at = open; at < text.end; at++) {
		if (*at == '.')
			word = at + 1;
		if (strchr("( )", *at)) {
			put(to, word, at + 1);
			word = at + 1;
		}
	}
	return true;
}

/* "instance void [Assembly] Space.Type::f(int32)". Only conversions differ by their results. */
static bool spell_dotnet(struct text text, struct spelling *to)
{
	const char *method = find(text, "::");
	const char *open = method ? find_last((struct text){text.start, method}, " [") : NULL;
	const char *close = open ? find((struct text){open, method}, "] ") : NULL;

	if (!close || text.end[-1] != ')')
		return false;
	put_split(to, (struct text){close + 2, text.end},
		  find((struct text){method, text.end}, "("));
	if (find(text, "::op_Explicit") || find(text, "::op_Implicit") ||
	    find(text, "::op_CheckedExplicit")) {
		buffer_text(to->out, " ");
		put(to, text.start, open);
	}
	put(to, open, close + 1);
	return true;
}

/* "12> Name<Kind>", of which 12 only counts the stubs. */
static bool spell_dotnet_stub(struct text text, struct spelling *to)
{
	const char *end = find(text, "> ");

	return end && spell_plain((struct text){end + 2, text.end}, to);
}

/* "lists:foldl/3"; older releases put a dollar sign first. */
static bool spell_erlang(struct text text, struct spelling *to)
{
	take_prefix(&text, "$");
	struct text name = text;

	return take_number(&name, "/") && find(name, ":") && put_split(to, text, name.end);
}

/* "7$f$12": a trace's number, its function and its first line. */
static bool spell_php_trace(struct text text, struct spelling *to)
{
	const char *first = find(text, "$"), *last = find_last(text, "$");

	return first != last && spell_plain((struct text){first + 1, last}, to);
}

/* "f_12", of which 12 only counts what the process has compiled. */
static bool spell_julia(struct text text, struct spelling *to)
{
	return take_number(&text, "_") && spell_plain(text, to);
}

static bool is_wasm_wrapper(struct text text, struct spelling *to)
{
	(void)to;
	return take_prefix(&text, "wasm-to-") || take_prefix(&text, "js-to-") ||
	       take_prefix(&text, "c-wasm-entry");
}

static bool is_called_stub(struct text text, struct spelling *to)
{
	(void)to;
	return take_suffix(&text, " stub") || take_suffix(&text, "_stub") ||
	       take_suffix(&text, " adapters") || take_prefix(&text, "StubRoutines");
}

/* "a.B::f", as perf-map-agent writes it. */
static bool is_scoped(struct text text, struct spelling *to)
{
	(void)to;
	return find(text, "::");
}

/* clang-format off */
#define INTERPRETER {TIER_INTERPRETED, CODE_RUNTIME, NULL}
#define ANY_FUNCTION {TIER_INTERPRETED, CODE_ANY_FUNCTION, NULL}
#define STUB {TIER_STUB, CODE_RUNTIME, NULL}
#define UNTIERED {TIER_JIT, CODE_ONLY, NULL}
#define INTERPRETED(maker) {TIER_INTERPRETED, CODE_LOWER, maker}
#define BASELINE(maker) {TIER_BASELINE, CODE_LOWER, maker}
#define MIDDLE(maker) {TIER_OPTIMISED, CODE_LOWER, maker}
#define TOP(maker) {TIER_OPTIMISED, CODE_TOP, maker}

/* What follows V8's tag for a function. One that may not be optimised has no mark. */
static const struct form v8_forms[] = {
	{"", "", is_wasm_wrapper, STUB},
	{"", "-liftoff", spell_wasm, BASELINE("Liftoff")},
	{"", "-turbofan", spell_wasm, TOP("TurboFan")},
	{"~", "", spell_v8, INTERPRETED("Ignition")},
	{"^", "", spell_v8, BASELINE("Sparkplug")},
	{"+", "", spell_v8, MIDDLE("Maglev")},
	{"o+", "", spell_v8, MIDDLE("Maglev OSR")},
	{"*", "", spell_v8, TOP("TurboFan")},
	{"o*", "", spell_v8, TOP("TurboFan OSR")},
	{"", "", spell_v8, INTERPRETED("Ignition")},
	{0},
};

static const char *const v8_tags[] = {
	"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:",
};

/* A JVM is not always known for one, so these are tried for any JIT. */
static const struct form java_forms[] = {
	{"", " [tier 1]", spell_java, BASELINE("C1")},
	{"", " [tier 1 OSR]", spell_java, BASELINE("C1 OSR")},
	{"", " [tier 2]", spell_java, BASELINE("C1")},
	{"", " [tier 2 OSR]", spell_java, BASELINE("C1 OSR")},
	{"", " [tier 3]", spell_java, BASELINE("C1")},
	{"", " [tier 3 OSR]", spell_java, BASELINE("C1 OSR")},
	{"", " [tier 4]", spell_java, TOP("C2")},
	{"", " [tier 4 OSR]", spell_java, TOP("C2 OSR")},
	{"", " [native]", spell_java, STUB},
	{"Interpreter", "", spell_nothing, ANY_FUNCTION},
	{"", "", spell_untiered_java, UNTIERED},
	{0},
};

static const struct form jvm_forms[] = {
	{"", "", is_scoped, UNTIERED},
	{"", "", NULL, STUB},
	{0},
};

static const struct form generated_forms[] = {
	/* V8 */
	{"BytecodeHandler:", "", NULL, INTERPRETER},
	{"Builtin:InterpreterEnt", "", NULL, ANY_FUNCTION},
	{"Builtin:Interpreter", "", NULL, INTERPRETER},
	{"Builtin:", "", NULL, STUB},
	{"Stub:", "", NULL, STUB},
	{"Handler:", "", NULL, STUB},
	{"Callback:", "", NULL, STUB},
	{"RegExp:", "", NULL, UNTIERED},
	{"RegExp.<", "", NULL, UNTIERED},
	{"RegExp.>", "", NULL, UNTIERED},
	{"", "", is_wasm_wrapper, STUB},
	/* SpiderMonkey */
	{"Interpreter: ", "", spell_spidermonkey, INTERPRETED("Interpreter")},
	{"Baseline: ", "", spell_spidermonkey, BASELINE("Baseline")},
	{"Ion: ", "", spell_spidermonkey, TOP("Ion")},
	{"BaselineInterpreter", "", spell_nothing, INTERPRETER},
	{"BlinterpOp: ", "", NULL, INTERPRETER},
	{"BaselineIC: ", "", NULL, STUB},
	{"BaselineICFallback: ", "", NULL, STUB},
	{"IonIC: ", "", NULL, STUB},
	{"IC: ", "", NULL, STUB},
	{"Trampoline: ", "", NULL, STUB},
	{"VMWrapper: ", "", NULL, STUB},
	/* JavaScriptCore */
	{"JSC-Baseline: ", "", spell_spidermonkey, BASELINE("Baseline")},
	{"JSC-DFG: ", "", spell_spidermonkey, MIDDLE("DFG")},
	{"JSC-FTL: ", "", spell_spidermonkey, TOP("FTL")},
	{"JSC-", "", NULL, STUB},
	/* CPython */
	{"py::", "", spell_python, {TIER_INTERPRETED, CODE_ONLY, NULL}},
	/* .NET */
	{"", "[PreJIT]", spell_dotnet, BASELINE("ReadyToRun")},
	{"", "[ReadyToRun]", spell_dotnet, BASELINE("ReadyToRun")},
	{"", "[MinOptJitted]", spell_dotnet, BASELINE("MinOpts")},
	{"", "[QuickJitted]", spell_dotnet, BASELINE("Tier0")},
	{"", "[Tier0]", spell_dotnet, BASELINE("Tier0")},
	{"", "[InstrumentedTier]", spell_dotnet, BASELINE("Tier0 instrumented")},
	{"", "[InstrumentedTierOptimized]", spell_dotnet, MIDDLE("Tier1 instrumented")},
	{"", "[OptimizedTier1OSR]", spell_dotnet, TOP("Tier1 OSR")},
	{"", "[OptimizedTier1]", spell_dotnet, TOP("Tier1")},
	{"", "[Tier1]", spell_dotnet, TOP("Tier1")},
	{"", "[Optimized]", spell_dotnet, TOP("FullOpts")},
	{"", "", spell_dotnet, UNTIERED},
	{"stub<", "", spell_dotnet_stub, STUB},
	{"stub ", "", NULL, STUB},
	/* Erlang */
	{"", "-CodeInfoPrologue", spell_erlang, {TIER_JIT, CODE_FRAGMENT, NULL}},
	{"", "", spell_erlang, UNTIERED},
	{"global::", "", NULL, STUB},
	{"$global::", "", NULL, STUB},
	{"", "::codeHeader", NULL, STUB},
	{"", "::codeFooter", NULL, STUB},
	/* PHP and Julia */
	{"JIT$$", "", NULL, STUB},
	{"JIT$", "", spell_plain, UNTIERED},
	{"TRACE-", "", spell_php_trace, UNTIERED},
	{"julia_", "", spell_julia, UNTIERED},
	{"japi1_", "", spell_julia, UNTIERED},
	{"japi3_", "", spell_julia, UNTIERED},
	{"jfptr_", "", NULL, STUB},
	{0},
};

static const struct form other_forms[] = {
	{"", "", is_called_stub, STUB},
	{"", "", NULL, UNTIERED},
	{0},
};

/* Interpreters and stubs that are part of a runtime's own file. */
static const struct form file_forms[] = {
	{"[truncated]", "", spell_nothing, {TIER_UNKNOWN, CODE_RUNTIME, NULL}},
	{"_PyEval_EvalFrameDefault", "", NULL, INTERPRETER},
	{"_TAIL_CALL_", "", NULL, INTERPRETER},
	{"js::Interpret", "", spell_nothing, INTERPRETER},
	{"execute_ex", "", spell_nothing, ANY_FUNCTION},
	{"ZEND_", "_HANDLER", NULL, INTERPRETER},
	{"", "", NULL, {TIER_NATIVE, CODE_RUNTIME, NULL}},
	{0},
};
/* clang-format on */

/* The first form that fits, or NULL. A `spell` that refuses has put nothing. */
static const struct form *match(const struct form *form, struct text name, struct spelling *to)
{
	for (; form->prefix; form++) {
		struct text middle = name;

		if (take_prefix(&middle, form->prefix) && take_suffix(&middle, form->suffix) &&
		    (!form->spell || form->spell(middle, to)))
			return form;
	}
	return NULL;
}

/* Each way ends in a form that fits any name. */
static const struct form *form_of(struct text name, enum code_origin origin, struct spelling *to)
{
	if (origin == ORIGIN_FILE)
		return match(file_forms, name, to);
	for (size_t i = 0; i < COUNT_OF(v8_tags); i++) {
		if (take_prefix(&name, v8_tags[i]))
			return match(v8_forms, name, to);
	}
	const struct form *form = match(generated_forms, name, to);

	if (!form)
		form = match(java_forms, name, to);
	return form ? form : match(origin == ORIGIN_JVM ? jvm_forms : other_forms, name, to);
}

/* V8 runs a builtin from its own file or from a copy, and a dump has another name for that. Gives
 * NULL for any other symbol. */
static char *builtin_as_dumped(const char *symbol)
{
	struct text name = {symbol, symbol + strlen(symbol)};

	if (!take_prefix(&name, "Builtins_"))
		return NULL;
	if (!take_suffix(&name, "Handler"))
		return format_string("Builtin:%s", name.start);
	struct text code = name;

	if (!take_suffix(&code, "ExtraWide"))
		take_suffix(&code, "Wide");
	return format_string("BytecodeHandler:%.*s%s%.*s", (int)(code.end - code.start), code.start,
			     code.start < code.end && code.end < name.end ? "." : "",
			     (int)(name.end - code.end), code.end);
}

struct code_kind code_name_read(const char *name, enum code_origin origin, struct buffer *out)
{
	AUTO_FREE char *builtin = origin == ORIGIN_FILE ? builtin_as_dumped(name) : NULL;

	if (builtin) {
		name = builtin;
		origin = ORIGIN_JIT;
	}
	struct text whole = {name, name + strlen(name)};
	struct spelling to = {out, 0};
	size_t start = out->size;
	const struct form *form = form_of(whole, origin, &to);

	if (out->size == start)
		spell_plain(whole, &to);
	size_t bare_size = to.bare_end - start;
	uint8_t *tail = buffer_extend(out, bare_size + 2);

	memcpy(tail + 1, out->data + start, bare_size);
	tail[0] = tail[bare_size + 1] = 0;
	return form->kind;
}
