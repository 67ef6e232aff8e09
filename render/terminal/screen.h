/* The terminal, through ncurses. Whatever ends the program, it is left as it was found. */
#pragma once

#include "core/rules/stack_shape.h"

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_FAINT,
	STYLE_INVERTED,
	STYLE_WARM,
	STYLE_HOT,
	STYLE_OF_REASON, /* plus an enum reason, or REASON_COUNT for several: a filled box */
};

/* Beyond any character. */
enum key {
	NO_KEY = -1,
	PRESSED_UP = 0x110000,
	PRESSED_DOWN,
	PRESSED_PAGE_UP,
	PRESSED_PAGE_DOWN,
	PRESSED_ENTER,
	PRESSED_ESCAPE,
	PRESSED_ERASE,
	PRESSED_OTHER, /* also a change of size */
};

bool screen_open(struct error *error);
void screen_close(void);
/* For an exit that cannot wait for screen_close(). Safe in a signal handler, and with no screen. */
void screen_rescue(void);

int screen_rows(void);
int screen_columns(void);

void screen_clear(void);
/* Fills exactly `cells` of a row, as far as the screen has them. Any bytes are safe. */
void screen_put(int row, int column, int cells, enum style style, const char *text);
void screen_show(void);

/* Never waits. */
int screen_key(void);
