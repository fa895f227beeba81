#include "cli/signals.h"

#include <signal.h>
#include <unistd.h>

#include "cli/terminal.h"

static volatile sig_atomic_t cancellation;

static void on_bus_error(int number)
{
	static const char message[] =
		"jitperf: an input file shrank or became unreadable while it "
		"was in use; wait until nothing writes to it, and try again\n";
	ssize_t written = write(STDERR_FILENO, message, sizeof(message) - 1);

	(void)number;
	(void)written;
	_exit(STATUS_FAILED);
}

static void on_cancellation(int number)
{
	cancellation = number;
}

static void handle(int number, void (*handler)(int))
{
	struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};

	sigaction(number, &action, NULL);
}

void signals_init(void)
{
	handle(SIGPIPE, SIG_IGN);
	handle(SIGXFSZ, SIG_IGN);
	handle(SIGBUS, on_bus_error);
}

void signals_defer_cancellation(void)
{
	static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};

	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		struct sigaction inherited;

		/* Under nohup, a hang-up stays ignored. */
		if (!sigaction(numbers[i], NULL, &inherited) && inherited.sa_handler != SIG_IGN)
			handle(numbers[i], on_cancellation);
	}
}

bool signals_cancelled(void)
{
	return cancellation != 0;
}

void signals_deliver_cancellation(void)
{
	if (!cancellation)
		return;
	handle(cancellation, SIG_DFL);
	raise(cancellation);
}
