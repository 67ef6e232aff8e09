#include "render/flamegraph/fonts.h"

#include <fontconfig/fontconfig.h>
#include <unistd.h>

#include "render/flamegraph/scene.h"

void fonts_free(struct fonts *fonts)
{
	list_for_each(face, &fonts->faces)
		cairo_font_face_destroy(*face);
	free(fonts->faces.at);
	hashmap_free(&fonts->face_of);
}

static cairo_font_face_t *face_of_family(const char *family, bool bold)
{
	return cairo_toy_font_face_create(family, CAIRO_FONT_SLANT_NORMAL,
					  bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
}

/* NULL only if no font at all is installed. */
static cairo_font_face_t *installed_font(const struct font *font, uint32_t character)
{
	AUTO_FREE char *list = copy_string(font->families);
	FcPattern *pattern = must_have(FcPatternCreate());
	FcCharSet *characters = must_have(FcCharSetCreate());
	FcChar8 *family = (FcChar8 *)"sans-serif";
	cairo_font_face_t *face = NULL;
	FcResult result;

	for (char *rest = list, *name; (name = strsep(&rest, ","));)
		FcPatternAddString(pattern, FC_FAMILY, (FcChar8 *)name + strspn(name, " "));
	FcCharSetAddChar(characters, character);
	FcPatternAddCharSet(pattern, FC_CHARSET, characters);
	FcConfigSubstitute(NULL, pattern, FcMatchPattern);
	FcDefaultSubstitute(pattern);

	FcPattern *match = FcFontMatch(NULL, pattern, &result);

	if (match) {
		FcPatternGetString(match, FC_FAMILY, 0, &family);
		face = face_of_family((char *)family, font->bold);
		FcPatternDestroy(match);
	}
	FcCharSetDestroy(characters);
	FcPatternDestroy(pattern);
	return face;
}

/* Without its file, fontconfig prints an error of its own, even if it is only asked for the path.
 */
static bool fontconfig_is_set_up(void)
{
	return getenv("FONTCONFIG_FILE") || getenv("FONTCONFIG_PATH") ||
	       !access("/etc/fonts/fonts.conf", R_OK);
}

static cairo_font_face_t *choose(struct fonts *fonts, const struct font *font, uint32_t character)
{
	bool is_label = strcmp(font->families, PROSE_FONT) != 0;
	bool is_default = !is_label || !strcmp(font->families, DEFAULT_FRAME_FONT);
	cairo_font_face_t *face = is_default ? builtin_font(is_label, font->bold, character) : NULL;

	if (face)
		return face;

	cairo_font_face_t *last_resort = builtin_font(is_label, font->bold, 'a');

	if (!last_resort || fontconfig_is_set_up())
		face = installed_font(font, character);
	if (face) {
		cairo_font_face_destroy(last_resort);
		return face;
	}
	fonts->are_missing = true;
	return last_resort ?: face_of_family("sans-serif", font->bold);
}

cairo_font_face_t *fonts_find(struct fonts *fonts, const struct font *font, uint32_t character)
{
	uint32_t typical = character < 0x80 ? 'a' : character;
	uint64_t key = hash_mix(hash_string(font->bold, font->families), typical);

	if (!hashmap_get(&fonts->face_of, key)) {
		list_add(&fonts->faces, choose(fonts, font, typical));
		hashmap_set(&fonts->face_of, key, fonts->faces.count);
	}
	return fonts->faces.at[hashmap_get(&fonts->face_of, key) - 1];
}
