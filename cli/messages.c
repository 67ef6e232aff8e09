#include "cli/messages.h"

#include <unistd.h>

#include "core/util/text.h"

#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"
#define PLAIN "\033[0m"

static bool wants_color(void)
{
	const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(STDERR_FILENO) && !(refused && *refused) && terminal &&
	       strcmp(terminal, "dumb") != 0;
}

static void print_line(const char *color, const char *label, const char *text)
{
	AUTO_FREE char *printable = printable_copy(text);
	bool colored = *label && wants_color();

	fprintf(stderr, "%s%s%s%s\n", colored ? color : "", label, colored ? PLAIN : "", printable);
}

static void hear(const struct listener *listener, enum note_level level, const char *text)
{
	print_line(YELLOW, level == NOTE_WARNING ? "offcpu-flame: warning: " : "", text);
}

struct listener stderr_listener(enum note_level most_detailed)
{
	return (struct listener){ hear, most_detailed };
}

int report_error(const struct error *error)
{
	print_line(RED, "offcpu-flame: ", error->text);
	return error->kind;
}

void (*before_dying)(void);

void out_of_memory(void)
{
	if (before_dying)
		before_dying();
	fputs("offcpu-flame: out of memory; filter or split the input, or record for less long\n",
	      stderr);
	_exit(ERROR_FAILED);
}
