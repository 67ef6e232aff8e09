#include "render/flamegraph/fonts.h"

cairo_font_face_t *builtin_font(bool monospace, bool bold, uint32_t character)
{
	return NULL;
}
