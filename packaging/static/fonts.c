/* The default fonts, for hosts that have none. */
#include <cairo-ft.h>

#include "render/flamegraph/fonts.h"

#define EMBED_FONT(symbol, file)                                                                \
	extern const uint8_t symbol[], symbol##_end[];                                          \
	__asm__(".pushsection .rodata\n.balign 8\n" #symbol ":\n.incbin \"" file "\"\n" #symbol \
		"_end:\n.popsection")

EMBED_FONT(sans, "DejaVuSans.ttf");
EMBED_FONT(sans_bold, "DejaVuSans-Bold.ttf");
EMBED_FONT(sans_mono, "DejaVuSansMono.ttf");

/* Opened on first use and never closed, because cairo's caches outlive a picture. */
struct embedded_font {
	const uint8_t *start, *end;
	FT_Face outlines;
	cairo_font_face_t *face;
};

static cairo_font_face_t *if_it_has(struct embedded_font *font, uint32_t character)
{
	static FT_Library library;

	if (!library && FT_Init_FreeType(&library))
		out_of_memory();
	if (!font->face) {
		if (FT_New_Memory_Face(library, font->start, font->end - font->start, 0,
				       &font->outlines))
			out_of_memory();
		font->face = cairo_ft_font_face_create_for_ft_face(font->outlines, 0);
	}
	return FT_Get_Char_Index(font->outlines, character) ? cairo_font_face_reference(font->face)
							    : NULL;
}

cairo_font_face_t *builtin_font(bool monospace, bool bold, uint32_t character)
{
	static struct embedded_font regular = { sans, sans_end },
				    heavy = { sans_bold, sans_bold_end },
				    fixed = { sans_mono, sans_mono_end };
	cairo_font_face_t *face = monospace ? if_it_has(&fixed, character) : NULL;

	return face ?: if_it_has(bold ? &heavy : &regular, character);
}
