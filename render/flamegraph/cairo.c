/* PNG and PDF. */
#include <cairo-pdf.h>
#include <cairo.h>
#include <math.h>

#include "render/flamegraph/fonts.h"
#include "render/flamegraph/scene.h"

enum {
	MAX_FRAMES = 100000,
	MAX_IMAGE_PIXELS = 32767, /* cairo's limit, each way */
};

struct painter {
	cairo_t *cairo;
	struct fonts fonts;
};

static cairo_font_face_t *face_at(struct painter *painter, const struct font *font,
				  const char *text, size_t *size_ret)
{
	uint32_t character;

	*size_ret = utf8_decode(text, strnlen(text, 4), &character) ?: 1;
	return fonts_find(&painter->fonts, font, character);
}

/* cairo has no fallback between fonts, so the text goes in runs that one font can draw. */
static void show_text(struct painter *painter, const struct font *font, const char *text)
{
	while (*text) {
		size_t length, size;
		cairo_font_face_t *face = face_at(painter, font, text, &length);

		while (text[length] && face_at(painter, font, text + length, &size) == face)
			length += size;

		AUTO_FREE char *run = must_have(strndup(text, length));

		cairo_set_font_face(painter->cairo, face);
		cairo_set_font_size(painter->cairo, font->size);
		cairo_show_text(painter->cairo, run);
		text += length;
	}
}

static double channel(uint32_t color, int shift)
{
	return (color >> shift & 0xff) / 255.0;
}

static void use_color(cairo_t *cairo, uint32_t color)
{
	cairo_set_source_rgb(cairo, channel(color, 16), channel(color, 8), channel(color, 0));
}

static void paint_hatch(cairo_t *cairo, const struct patch *patch)
{
	cairo_save(cairo);
	cairo_rectangle(cairo, patch->x, patch->y, patch->width, patch->height);
	cairo_clip(cairo);
	cairo_transform(cairo, &(cairo_matrix_t){ .xx = 1, .xy = -1, .yy = 1 });
	for (long line = (long)((patch->x + patch->y) / HATCH_PITCH);
	     (double)line * HATCH_PITCH < patch->x + patch->y + patch->width + patch->height;
	     line++)
		cairo_rectangle(cairo, (double)line * HATCH_PITCH, patch->y, HATCH_PITCH / 2.0,
				patch->height);
	cairo_set_source_rgba(cairo, 1, 1, 1, HATCH_OPACITY);
	cairo_fill(cairo);
	cairo_restore(cairo);
}

static void paint_patch(cairo_t *cairo, const struct patch *patch)
{
	use_color(cairo, patch->color);
	cairo_rectangle(cairo, patch->x, patch->y, patch->width, patch->height);
	cairo_fill(cairo);
	if (patch->hatched)
		paint_hatch(cairo, patch);
}

static void paint_badge(struct painter *painter, const struct badge *badge)
{
	const double digit_width = 0.7 * BADGE_FONT_SIZE;

	paint_patch(painter->cairo,
		    &(struct patch){ badge->x, badge->y, BADGE_SIZE, BADGE_SIZE, INK_COLOR });
	use_color(painter->cairo, PAPER_COLOR);
	cairo_move_to(painter->cairo, badge->x + (BADGE_SIZE - digit_width) / 2,
		      badge->y + BADGE_FONT_SIZE);
	show_text(painter, &(struct font){ PROSE_FONT, BADGE_FONT_SIZE, .bold = true },
		  format_count(badge->number).text);
}

static void paint_background(cairo_t *cairo, const struct scene *scene)
{
	use_color(cairo, PAPER_COLOR);
	if (scene->background.is_set) {
		cairo_pattern_t *gradient = cairo_pattern_create_linear(0, 0, 0, scene->height);

		for (int stop = 0; stop < 2; stop++) {
			uint32_t color = stop ? scene->background.bottom : scene->background.top;

			cairo_pattern_add_color_stop_rgb(gradient, stop, channel(color, 16),
							 channel(color, 8), channel(color, 0));
		}
		cairo_set_source(cairo, gradient);
		cairo_pattern_destroy(gradient);
	}
	cairo_paint(cairo);
}

static void paint_label(struct painter *painter, const struct scene *scene,
			const struct frame *frame)
{
	cairo_t *cairo = painter->cairo;

	cairo_save(cairo);
	cairo_rectangle(cairo, frame->patch.x, frame->patch.y, frame->patch.width,
			frame->patch.height);
	cairo_clip(cairo);
	use_color(cairo, frame->has_light_label ? PAPER_COLOR : LABEL_COLOR);
	cairo_move_to(cairo, frame->label_x, frame->baseline);
	show_text(painter, &(struct font){ scene->font, scene->font_size }, frame->label);
	cairo_restore(cairo);
}

static void paint(cairo_surface_t *surface, const struct scene *scene,
		  const struct listener *listener)
{
	struct painter painter = { cairo_create(surface) };
	cairo_font_options_t *options = cairo_font_options_create();

	/* Hinted advances are rounded to whole pixels, and labels would outgrow their frames. */
	cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
	cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
	cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
	cairo_set_font_options(painter.cairo, options);
	cairo_font_options_destroy(options);

	paint_background(painter.cairo, scene);
	list_for_each(swatch, &scene->swatches)
		paint_patch(painter.cairo, swatch);
	list_for_each(prose, &scene->prose) {
		use_color(painter.cairo, prose_color(prose, scene->background));
		cairo_move_to(painter.cairo, prose->x, prose->baseline);
		show_text(&painter, &(struct font){ PROSE_FONT, prose->size, prose->bold },
			  prose->text);
	}
	list_for_each(frame, &scene->frames) {
		paint_patch(painter.cairo, &frame->patch);
		if (*frame->label)
			paint_label(&painter, scene, frame);
	}
	list_for_each(frame, &scene->frames)
		if (frame->patch.width >= OUTLINED_WIDTH)
			paint_patch(painter.cairo,
				    &(struct patch){ frame->patch.x - 0.5, frame->patch.y, 1,
						     frame->patch.height, PAPER_COLOR });
	list_for_each(line, &scene->mark_lines)
		paint_patch(painter.cairo, &line->patch);
	list_for_each(badge, &scene->badges)
		paint_badge(&painter, badge);
	cairo_destroy(painter.cairo);
	if (painter.fonts.are_missing)
		note(listener, NOTE_WARNING,
		     "no font is installed here, so some text may be drawn badly or in another font; install one that has it, such as fonts-dejavu-core, or write an SVG");
	fonts_free(&painter.fonts);
}

static cairo_status_t add_to_text(void *text, const unsigned char *bytes, unsigned length)
{
	text_add(text, (const char *)bytes, length);
	return CAIRO_STATUS_SUCCESS;
}

static bool render(const struct analysis *analysis, bool as_pdf, struct text *out,
		   struct error *error)
{
	CLEANUP(caption_free) struct caption caption;
	CLEANUP(scene_free) struct scene scene;

	caption_write(&caption, analysis, 0);
	scene_compose(&scene, analysis, analysis->waits, &caption,
		      &(struct scene_options){ MAX_FRAMES });
	if (!as_pdf && MAX(scene.width, scene.height) > MAX_IMAGE_PIXELS)
		return fail(error,
			    "a PNG can be %d pixels each way at most; lower --width or --height",
			    MAX_IMAGE_PIXELS);

	cairo_surface_t *surface =
		as_pdf ? cairo_pdf_surface_create_for_stream(add_to_text, out, scene.width,
							     scene.height)
		       : cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)ceil(scene.width),
						    (int)ceil(scene.height));

	if (as_pdf) {
		cairo_pdf_surface_set_metadata(surface, CAIRO_PDF_METADATA_TITLE, caption.title);
		/* The same input gives the same bytes. */
		cairo_pdf_surface_set_metadata(surface, CAIRO_PDF_METADATA_CREATE_DATE,
					       "1970-01-01T00:00:00Z");
	}
	paint(surface, &scene, analysis->listener);

	cairo_status_t status =
		as_pdf ? CAIRO_STATUS_SUCCESS
		       : cairo_surface_write_to_png_stream(surface, add_to_text, out);

	cairo_surface_finish(surface);
	status = status ?: cairo_surface_status(surface);
	cairo_surface_destroy(surface);
	return !status || fail(error, "cannot draw the %s: %s", as_pdf ? "PDF" : "PNG",
			       cairo_status_to_string(status));
}

bool render_png(const struct analysis *analysis, struct text *out, struct error *error)
{
	return render(analysis, false, out, error);
}

bool render_pdf(const struct analysis *analysis, struct text *out, struct error *error)
{
	return render(analysis, true, out, error);
}
