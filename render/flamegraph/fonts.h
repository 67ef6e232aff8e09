/*
 * Which font draws each character of a PNG or a PDF.
 *
 * Pango would also shape Arabic and Indic scripts, but it brings GLib, HarfBuzz and FriBidi, which
 * weigh on a static binary, and the text here is almost all identifiers. The SVG is shaped by
 * whatever shows it.
 */
#pragma once

#include <cairo.h>

#include "core/util/hashmap.h"

struct font {
	const char *families; /* as in CSS */
	double size;
	bool bold;
};

/* A zeroed set is empty. */
struct fonts {
	LIST(cairo_font_face_t *) faces;
	struct hashmap face_of;
	bool are_missing; /* a font was wanted from a host that has none */
};

void fonts_free(struct fonts *fonts);

/* The set owns the face. */
cairo_font_face_t *fonts_find(struct fonts *fonts, const struct font *font, uint32_t character);

/*
 * The static build carries DejaVu, in packaging/static/fonts.c. Returns a new reference, or NULL if
 * this build has no font with the character.
 */
cairo_font_face_t *builtin_font(bool monospace, bool bold, uint32_t character);
