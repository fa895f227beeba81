/*
 * Passes V8's code events to libjitdump. jitdump-v8.js loads this once in each thread that runs
 * JavaScript. V8 forbids allocating on its heap during an event.
 */
#include "agent/v8/frames.h"

#include <node.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace
{

using v8::JitCodeEvent;

bool starts_with(std::string_view text, std::string_view prefix)
{
	return text.substr(0, prefix.size()) == prefix;
}

/* ---- File names ---- */

/* Removes a final ":NUMBER" and returns the number, or 0 if there is none. */
uint32_t take_number(std::string_view &text)
{
	size_t colon = text.rfind(':');
	const char *end = text.data() + text.size();
	uint32_t number = 0;

	if (colon == text.npos || std::from_chars(text.data() + colon + 1, end, number).ptr != end)
		return 0;
	text = text.substr(0, colon);
	return number;
}

/* Where the last `units` UTF-16 code units of UTF-8 text begin. */
size_t start_of_last(std::string_view text, int units)
{
	size_t at = text.size();

	while (units > 0 && at > 0) {
		unsigned char byte = text[--at];

		if ((byte & 0xc0) != 0x80)
			units -= byte >= 0xf0 ? 2 : 1;
	}
	return at;
}

/* ES modules go by URL, but profilers open paths. */
std::string path_of(std::string_view name)
{
	constexpr std::string_view scheme = "file://";
	std::string path;

	if (!starts_with(name, scheme))
		return std::string(name);
	name = name.substr(scheme.size(), name.find_first_of("?#") - scheme.size());
	for (size_t i = 0; i < name.size(); i++) {
		const char *digits = name.data() + i + 1;
		unsigned char byte = name[i];

		if (byte == '%' && i + 2 < name.size() &&
		    std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2)
			i += 2;
		path += static_cast<char>(byte);
	}
	return path;
}

struct Definition {
	std::string file; /* empty if unknown */
	uint32_t line;
};

/* An event's name ends in " FILE:LINE:COLUMN", or in fewer numbers. Both the function's name and
 * the file's may hold spaces. Reading the script's name could allocate, but asking its length
 * cannot. */
Definition definition_of(const JitCodeEvent &event)
{
	v8::Local<v8::Value> script_name = event.script->GetScriptName();
	v8::Local<v8::Value> url = event.script->GetSourceURL();
	std::string_view name(event.name.str, event.name.len);
	uint32_t line = 1;

	for (int numbers = 0; numbers < 2; numbers++) {
		if (uint32_t number = take_number(name))
			line = number;
	}
	/* This one comes from the parser, whose strings are flat. */
	if (!url.IsEmpty() && url->IsString()) {
		v8::String::Utf8Value text(event.isolate, url);

		return {path_of(*text ? *text : ""), line};
	}
	if (script_name.IsEmpty() || !script_name->IsString())
		return {};
	size_t start = start_of_last(name, script_name.As<v8::String>()->Length());

	/* V8 cuts long names short. */
	if (!start || name[start - 1] != ' ')
		return {};
	return {path_of(name.substr(start)), line};
}

/* ---- Source lines ---- */

struct Position {
	uint32_t offset;    /* in the code */
	uint32_t character; /* in some script */
};

using Positions = std::vector<Position>;

/* V8 does not say which script a position in optimized code belongs to, and inlined functions may
 * come from any. One that no bytecode of this script has is foreign. */
class KnownPositions
{
      public:
	/* `positions` is null if V8 did not report them, as for bytecode from a cache. */
	void add(const Positions *positions)
	{
		if (!positions) {
			incomplete = true;
			return;
		}
		for (Position position : *positions) {
			if (position.character >= seen.size())
				seen.resize(size_t{position.character} + 1);
			seen[position.character] = true;
		}
	}

	bool may_hold(uint32_t character) const
	{
		return incomplete || (character < seen.size() && seen[character]);
	}

      private:
	std::vector<bool> seen;
	bool incomplete = false;
};

int id_of(v8::Local<v8::UnboundScript> script)
{
#if V8_MAJOR_VERSION * 100 + V8_MINOR_VERSION >= 1406
	return script->ScriptId();
#else
	return script->GetId();
#endif
}

/* Turns the positions that V8 reports ahead of a function into its line table. */
class LineTables
{
      public:
	void begin()
	{
		recording.clear();
	}

	void add(const JitCodeEvent::line_info_t &info)
	{
		if (info.pos <= INT32_MAX)
			recording.push_back({static_cast<uint32_t>(info.offset),
					     static_cast<uint32_t>(info.pos)});
	}

	void end(const JitCodeEvent &event)
	{
		if (event.code_type != JitCodeEvent::BYTE_CODE) {
			machine_code = event.code_start;
			machine_positions.swap(recording);
			return;
		}
		/* Positions that V8 collects after the fact are never claimed. */
		if (bytecode_positions.size() >= max_unclaimed)
			bytecode_positions.clear();
		bytecode_positions[event.code_start] = recording;
	}

	void claim_for_bytecode(const JitCodeEvent &event)
	{
		auto claimed = bytecode_positions.extract(event.code_start);

		if (!event.script.IsEmpty() && !definition_of(event).file.empty())
			scripts[id_of(event.script)].add(claimed ? &claimed.mapped() : nullptr);
	}

	/* The table lasts until the next call. Code without positions gets its first line. */
	const std::vector<jitdump_line> &claim_for_code(const JitCodeEvent &event)
	{
		bool has_positions = machine_code == event.code_start;

		machine_code = nullptr;
		lines.clear();
		definition = event.script.IsEmpty() ? Definition{} : definition_of(event);
		if (definition.file.empty())
			return lines;
		lines.push_back({0, definition.line, 0, definition.file.c_str()});
		if (has_positions)
			append_positions(event);
		return lines;
	}

      private:
	static constexpr size_t max_unclaimed = 1 << 16;

	/* Foreign positions stay with the line before them, which is at or near the call. The
	 * script has its index of lines, which V8 made to name the function. */
	void append_positions(const JitCodeEvent &event)
	{
		auto known = scripts.find(id_of(event.script));

		for (Position position : machine_positions) {
			if (position.offset < lines.back().offset ||
			    position.offset >= event.code_len ||
			    (known != scripts.end() && !known->second.may_hold(position.character)))
				continue;
			int line = event.script->GetLineNumber(position.character) + 1;

			if (line <= 0 || static_cast<uint32_t>(line) == lines.back().line)
				continue;
			if (position.offset != lines.back().offset)
				lines.push_back({position.offset, 0, 0, nullptr});
			lines.back().line = line;
		}
	}

	Positions recording;
	const void *machine_code = nullptr;
	Positions machine_positions;
	std::unordered_map<const void *, Positions> bytecode_positions;
	std::unordered_map<int, KnownPositions> scripts;
	Definition definition;
	std::vector<jitdump_line> lines;
};

/* ---- Unwinding ---- */

/* The mark in a name such as "JS:~main app.js:1:1": ~ for interpreted code, ^ for baseline and +
 * for Maglev's. An o before it tells of on-stack replacement. */
char tier_of(const std::string &name)
{
	const char *colon = strchr(name.c_str(), ':');

	return colon ? colon[colon[1] == 'o' ? 2 : 1] : '\0';
}

using Cfi = std::unique_ptr<jitdump_cfi, void (*)(jitdump_cfi *)>;

/* Null on failure, and on machines whose code is not analysed. */
Cfi create_cfi()
{
	jitdump_cfi *cfi = nullptr;

#ifdef __x86_64__
	jitdump_cfi_create(JITDUMP_ARCH_HOST, &cfi);
#endif
	return {cfi, jitdump_cfi_destroy};
}

/* Saves most of the analysis for the tiers that V8 produces quickly and in bulk. */
class Frames
{
      public:
	/* The result lasts until the next call. Null stands for the frame pointer. */
	const jitdump_cfi *describe(const std::string &name, const uint8_t *start, size_t length)
	{
		char tier = tier_of(name);

		if (!any || !interpreted)
			return nullptr;
		/* Baseline code has no epilogue, and Maglev's loses a caller for an instruction or
		 * two. */
		if (tier == '^' || tier == '+')
			length =
				std::min(length, tier == '^' ? baseline_prologue : maglev_prologue);
		if (tier != '~')
			return frames_describe(name.c_str(), start, length, any.get()) ? any.get()
										       : nullptr;
		if (length != entry.size() || memcmp(start, entry.data(), length) != 0) {
			entry.clear();
			if (!frames_describe(name.c_str(), start, length, interpreted.get()))
				return nullptr;
			entry.assign(start, start + length);
		}
		return interpreted.get();
	}

      private:
	static constexpr size_t baseline_prologue = 48, maglev_prologue = 96;
	Cfi any = create_cfi(), interpreted = create_cfi();
	std::vector<uint8_t> entry; /* the interpreter's, of which each function has a copy */
};

/* To keep calls short, V8 may map its builtins once more beside the generated code. Some versions
 * then run the copies, but report only the originals and have no call that finds the copies. */
class BuiltinCopies
{
      public:
	explicit BuiltinCopies(v8::Isolate *isolate)
	{
		std::ifstream maps("/proc/self/maps");
		const void *builtins;
		void *arena;
		size_t arena_size;

		isolate->GetEmbeddedCodeRange(&builtins, &size);
		isolate->GetCodeRange(&arena, &arena_size);
		originals = reinterpret_cast<uintptr_t>(builtins);
		for (std::string line; !copies && std::getline(maps, line);) {
			char *rest;
			uintptr_t start = strtoull(line.c_str(), &rest, 16);
			uintptr_t end = *rest ? strtoull(rest + 1, &rest, 16) : start;
			const auto *bytes = reinterpret_cast<const uint8_t *>(start);

			if (start - reinterpret_cast<uintptr_t>(arena) < arena_size &&
			    start != originals && starts_with(rest, " r-x") &&
			    end - start >= size &&
			    !memcmp(bytes, builtins, std::min(size, compared)))
				copies = bytes;
		}
	}

	/* Null if there is none. */
	const uint8_t *copy_of(const uint8_t *builtin) const
	{
		size_t offset = reinterpret_cast<uintptr_t>(builtin) - originals;

		return copies && offset < size ? copies + offset : nullptr;
	}

      private:
	static constexpr size_t compared = 4096;
	uintptr_t originals = 0;
	size_t size = 0;
	const uint8_t *copies = nullptr;
};

/* ---- Writing ---- */

struct Thread {
	BuiltinCopies copies;
	bool writes_cfi;
	Frames frames;
	LineTables tables;
};

struct Process {
	std::mutex mutex;
	jitdump_writer *writer = nullptr; /* set before the first event, and never closed */
	/* Who wrote each builtin. Threads mostly share them, but V8 may map a copy for each. */
	std::unordered_map<const void *, const Thread *> builtins;
	std::atomic<bool> warned{false};
};

/* Never destroyed, because workers may still be compiling while the process exits. */
Process &process()
{
	static Process *const instance = new Process;

	return *instance;
}

thread_local Thread *this_thread;

void check(int error)
{
	if (error && !process().warned.exchange(true))
		fprintf(stderr, "jitdump-v8: some code will be missing from the dump: %s\n",
			jitdump_strerror(error));
}

jitdump_code describe(Thread &thread, const std::string &name, const uint8_t *start, size_t length)
{
	jitdump_code code{};

	code.size = sizeof(code);
	code.name = name.c_str();
	code.start = start;
	code.length = length;
	code.cfi = thread.writes_cfi ? thread.frames.describe(name, start, length) : nullptr;
	code.flags = code.cfi ? 0 : JITDUMP_CODE_FRAME_POINTER;
	return code;
}

/* Leaves out what another thread has written. */
void write_builtin(Thread &thread, const std::string &name, const uint8_t *start, size_t length)
{
	std::lock_guard<std::mutex> lock(process().mutex);
	jitdump_code code{};

	for (const uint8_t *place : {start, thread.copies.copy_of(start)}) {
		if (!place || !process().builtins.emplace(place, &thread).second)
			continue;
		if (!code.size)
			code = describe(thread, name, start, length);
		code.start = place;
		code.bytes = start;
		check(jitdump_write_code(process().writer, &code));
	}
}

bool is_builtin(const void *start)
{
	std::lock_guard<std::mutex> lock(process().mutex);

	return process().builtins.count(start);
}

void add_code(Thread &thread, const JitCodeEvent &event)
{
	const std::vector<jitdump_line> &lines = thread.tables.claim_for_code(event);
	const auto *start = static_cast<const uint8_t *>(event.code_start);
	std::string name(event.name.str, event.name.len);

	/* V8 also reports a builtin under the name of a function that it implements. */
	if (!event.code_len || (!event.script.IsEmpty() && is_builtin(start)))
		return;
	/* A regular expression is named by its source, which may hold anything. */
	std::replace_if(
		name.begin(), name.end(), [](unsigned char byte) { return byte < ' '; }, ' ');
	if (starts_with(name, "Builtin:") || starts_with(name, "BytecodeHandler:")) {
		write_builtin(thread, name, start, event.code_len);
		return;
	}
	jitdump_code code = describe(thread, name, start, event.code_len);

	code.lines = lines.data();
	code.line_count = lines.size();
	check(jitdump_write_code(process().writer, &code));
}

/* The collector's threads report moves. Code may move before V8 has announced it. */
void move_code(const JitCodeEvent &event)
{
	if (event.code_type == JitCodeEvent::BYTE_CODE)
		return;
	int error = jitdump_move_code(process().writer, event.code_start, event.new_code_start);

	check(error == -ENOENT ? 0 : error);
}

void handle_in_thread(Thread &thread, const JitCodeEvent &event)
{
	if (event.type == JitCodeEvent::CODE_ADD_LINE_POS_INFO) {
		thread.tables.add(event.line_info);
	} else if (event.type == JitCodeEvent::CODE_START_LINE_INFO_RECORDING) {
		thread.tables.begin();
	} else if (event.type == JitCodeEvent::CODE_END_LINE_INFO_RECORDING) {
		thread.tables.end(event);
	} else if (event.type == JitCodeEvent::CODE_ADDED) {
		v8::HandleScope scope(event.isolate);

		if (event.code_type == JitCodeEvent::BYTE_CODE)
			thread.tables.claim_for_bytecode(event);
		else
			add_code(thread, event);
	}
}

void handle(const JitCodeEvent *event)
{
	try {
		if (event->type == JitCodeEvent::CODE_MOVED)
			move_code(*event);
		else if (this_thread)
			handle_in_thread(*this_thread, *event);
	} catch (const std::bad_alloc &) {
		check(-ENOMEM);
	}
}

/* ---- Starting and stopping ---- */

int open_dump()
{
	std::lock_guard<std::mutex> lock(process().mutex);

	return process().writer ? 0 : jitdump_open(nullptr, &process().writer);
}

void stop(void *isolate)
{
	static_cast<v8::Isolate *>(isolate)->SetJitCodeEventHandler(v8::kJitCodeEventDefault,
								    nullptr);
	std::lock_guard<std::mutex> lock(process().mutex);
	auto &builtins = process().builtins;

	for (auto at = builtins.begin(); at != builtins.end();)
		at = at->second == this_thread ? builtins.erase(at) : std::next(at);
	delete this_thread;
	this_thread = nullptr;
}

/* The flag gives each function that V8 compiles a copy of the interpreter's entry, and crashes a V8
 * that has nowhere to put code. It holds for all threads, so the first decides. */
void choose_interpreted_frames(v8::Isolate *isolate, bool wanted)
{
	static std::atomic<bool> chosen{false};
	void *arena;
	size_t arena_size;

	isolate->GetCodeRange(&arena, &arena_size);
	if (!chosen.exchange(true) && wanted && arena_size)
		v8::V8::SetFlagsFromString("--interpreted-frames-native-stack");
}

/* start(interpretedFrames, cfi) returns undefined, or why the dump cannot be opened. */
void start(const v8::FunctionCallbackInfo<v8::Value> &call)
{
	v8::Isolate *isolate = call.GetIsolate();

	if (this_thread)
		return;
	if (int error = open_dump()) {
		call.GetReturnValue().Set(
			v8::String::NewFromUtf8(isolate, jitdump_strerror(error)).ToLocalChecked());
		return;
	}
	this_thread = new Thread{BuiltinCopies(isolate), call[1]->IsTrue(), {}, {}};
	node::AddEnvironmentCleanupHook(isolate, stop, isolate);
	isolate->SetJitCodeEventHandler(v8::kJitCodeEventEnumExisting, handle);
	choose_interpreted_frames(isolate, call[0]->IsTrue());
}

} // namespace

extern "C" NODE_MODULE_EXPORT void NODE_MODULE_INITIALIZER(v8::Local<v8::Object> exports,
							   v8::Local<v8::Value> /* module */,
							   v8::Local<v8::Context> /* context */)
{
	NODE_SET_METHOD(exports, "start", start);
}
