#include "render/terminal/screen.h"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <locale.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "render/flamegraph/palette.h"

enum {
	ESCAPE = 27,
	DELETE = 127,
	ESCAPE_DELAY_MS = 25,
	/* The palette of 256 has a cube of six levels for each channel. */
	CUBE_START = 16,
	CUBE_LEVELS = 6,
};

static SCREEN *terminal;
static bool colored;
static struct termios first_modes;
static char leaving[256];

void screen_rescue(void)
{
	if (terminal && write(STDOUT_FILENO, leaving, strlen(leaving)) >= 0)
		tcsetattr(STDIN_FILENO, TCSANOW, &first_modes);
}

static void rescue_and_die(int number)
{
	screen_rescue();
	raise(number);
}

/* The signals that end the tracing in good order are blocked, and read elsewhere. */
static void prepare_rescue(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
	static const int fatal[] = { SIGQUIT, SIGILL,  SIGABRT,	  SIGBUS,  SIGFPE,  SIGSEGV,
				     SIGPIPE, SIGALRM, SIGUSR1,	  SIGUSR2, SIGXCPU, SIGXFSZ,
				     SIGSYS,  SIGTRAP, SIGVTALRM, SIGPROF };
	size_t length = 0;

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		const char *code = tigetstr(capabilities[i]);
		if (code && length + strlen(code) < sizeof(leaving))
			length += sprintf(leaving + length, "%s", code);
	}
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		sigaction(fatal[i],
			  &(struct sigaction){ .sa_handler = rescue_and_die,
					       .sa_flags = SA_RESETHAND },
			  NULL);
}

static short nearest_color(uint32_t color)
{
	int index = 0;
	for (int shift = 16; shift >= 0; shift -= 8)
		index = index * CUBE_LEVELS + MAX((int)(color >> shift & 0xff) - 35, 0) / 40;
	return (short)(COLORS >= 256 ? CUBE_START + index : COLOR_WHITE);
}

static void prepare_colors(void)
{
	const char *refused = getenv("NO_COLOR");

	colored = has_colors() && !(refused && *refused) && start_color() == OK;
	if (!colored)
		return;
	use_default_colors();
	init_pair(STYLE_WARM, COLOR_YELLOW, -1);
	init_pair(STYLE_HOT, COLOR_RED, -1);
	for (enum reason reason = 0; reason <= REASON_MIXED; reason++)
		init_pair((short)(STYLE_OF_REASON + reason), COLOR_BLACK,
			  nearest_color(color_of_reason(reason, false)));
}

bool screen_open(struct error *error)
{
	setlocale(LC_CTYPE, "");
	tcgetattr(STDIN_FILENO, &first_modes);
	terminal = newterm(NULL, stdout, stdin);
	if (terminal && !tigetstr("cup"))
		screen_close();
	if (!terminal)
		return fail(
			error,
			"the terminal '%s' is unknown, or cannot move its cursor; set TERM, or use --headless",
			getenv("TERM") ?: "");
	prepare_rescue();
	prepare_colors();
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	return true;
}

void screen_close(void)
{
	if (!terminal)
		return;
	endwin();
	delscreen(terminal);
	terminal = NULL;
}

int screen_rows(void)
{
	return LINES;
}

int screen_columns(void)
{
	return COLS;
}

void screen_clear(void)
{
	erase();
}

void screen_show(void)
{
	refresh();
}

static attr_t attributes_of_style(enum style style)
{
	static const attr_t plain[STYLE_OF_REASON] = { A_NORMAL,  A_BOLD,   A_DIM,
						       A_REVERSE, A_NORMAL, A_BOLD };

	if (colored && style >= STYLE_WARM)
		return COLOR_PAIR(style);
	return style < STYLE_OF_REASON ? plain[style] : A_REVERSE;
}

/* Outside UTF-8, our own few signs have stand-ins. */
static wchar_t showable(uint32_t character)
{
	static const wchar_t signs[] = L"µ→…·≥", stand_ins[] = L"u>~|>";
	const wchar_t *sign = character ? wcschr(signs, (wchar_t)character) : NULL;

	if (wcwidth((wchar_t)character) > 0)
		return (wchar_t)character;
	return sign ? stand_ins[sign - signs] : L'?';
}

void screen_put(int row, int column, int cells, enum style style, const char *text)
{
	int end = MIN(column + cells, COLS);

	if (row < 0 || row >= LINES || move(row, column) == ERR)
		return;
	attrset((int)attributes_of_style(style));
	for (size_t left = strlen(text); column < end;) {
		uint32_t character = ' ';
		size_t size = left ? utf8_decode(text, left, &character) : 0;
		wchar_t shown = left && !size ? L'?' : showable(character);

		size = MIN(MAX(size, 1), left);
		if (column + wcwidth(shown) + (left > size) > end) {
			shown = showable(L'…');
			size = left;
		}
		addnwstr(&shown, 1);
		column += wcwidth(shown);
		text += size;
		left -= size;
	}
}

int screen_key(void)
{
	wint_t key;
	int kind = get_wch(&key);

	if (kind == ERR)
		return NO_KEY;
	if (kind == OK)
		return key == '\n' || key == '\r'     ? PRESSED_ENTER
		       : key == ESCAPE		      ? PRESSED_ESCAPE
		       : key == DELETE || key == '\b' ? PRESSED_ERASE
						      : (int)key;
	switch (key) {
	case KEY_UP:
		return PRESSED_UP;
	case KEY_DOWN:
		return PRESSED_DOWN;
	case KEY_PPAGE:
		return PRESSED_PAGE_UP;
	case KEY_NPAGE:
		return PRESSED_PAGE_DOWN;
	case KEY_ENTER:
		return PRESSED_ENTER;
	case KEY_BACKSPACE:
		return PRESSED_ERASE;
	default:
		return PRESSED_OTHER;
	}
}
