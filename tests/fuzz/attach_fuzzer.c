/* The input is a byte that picks a client, and what Node or .NET answers it. */
#include "runtimes/attach/dotnet.c" /* NOLINT(bugprone-suspicious-include) */
#include "runtimes/attach/node/inspector_session.h"
#include "runtimes/attach/node/websocket.h"
#include "tests/fuzz/harness.h"

static void list_targets(struct span input)
{
	AUTO(buffer_deinit) struct buffer body = {0};

	if (http_get(fuzz_connection(input), "/json/list", &body))
		assert(body.size <= input.size && !body.data[body.size - 1]);
}

static void start_agent(struct span input)
{
	struct attach_request request = {FUZZ_PID, "folder", "agent"};
	int connection = fuzz_connection(input);
	AUTO_FREE char *note = NULL;

	if (websocket_open(connection, "/0"))
		error_destroy(inspector_start_agent(connection, &request, &note));
}

static void ask_dotnet(struct span input)
{
	error_destroy(read_response(fuzz_connection(input)));
}

/* These are two dumps. Merging the second again changes nothing. */
static void merge_dumps(struct span input)
{
	AUTO(fd_deinit) int first = memory_file("first", fuzz_next_file(&input));
	AUTO(fd_deinit) int second = memory_file("second", input);

	error_destroy(dump_merge(first, second, DUMP_NAME));
	off_t size = lseek(first, 0, SEEK_END);

	error_destroy(dump_merge(first, second, DUMP_NAME));
	assert(lseek(first, 0, SEEK_END) == size);
}

void fuzz(struct span input)
{
	static void (*const clients[])(struct span) = {list_targets, start_agent, ask_dotnet,
						       merge_dumps};

	if (input.size)
		clients[input.data[0] % COUNT_OF(clients)](
			(struct span){input.data + 1, input.size - 1});
}
