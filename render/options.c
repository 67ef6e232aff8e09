#include "render/render.h"

struct draw_options draw_options_default(void)
{
	return (struct draw_options){
		.name_type = "Function:",
		.width = 1200,
		.row_height = 16,
		.min_width = 0.1,
		.font_size = 12,
		.max_size = 5000000,
	};
}

void draw_options_free(struct draw_options *options)
{
	palette_free(&options->palette);
	attributes_free(&options->attributes);
}
