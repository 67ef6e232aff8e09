#include <libxml/xmlwriter.h>
#include <math.h>

#include "render/flamegraph/page.h"
#include "render/flamegraph/templates.h"

enum {
	/* libxml2, and so xmllint, refuses a text node of 10 MB. */
	MAX_TEXT_NODE_BYTES = 4 << 20,
};

static int add_to_text(void *text, const char *bytes, int length)
{
	text_add(text, bytes, length);
	return length;
}

static xmlTextWriter *open_writer(struct text *out)
{
	return must_have(
		xmlNewTextWriter(must_have(xmlOutputBufferCreateIO(add_to_text, NULL, out, NULL))));
}

static void begin(xmlTextWriter *writer, const char *name)
{
	xmlTextWriterStartElement(writer, BAD_CAST name);
}

static void end(xmlTextWriter *writer)
{
	xmlTextWriterEndElement(writer);
}

static void end_line(xmlTextWriter *writer)
{
	end(writer);
	xmlTextWriterWriteRaw(writer, BAD_CAST "\n");
}

static void set(xmlTextWriter *writer, const char *name, const char *value)
{
	xmlTextWriterWriteAttribute(writer, BAD_CAST name, BAD_CAST value);
}

static struct phrase format_pixels(double pixels)
{
	return format_decimal((uint64_t)llround(MAX(pixels, 0) * 100), 2);
}

static void set_pixels(xmlTextWriter *writer, const char *name, double pixels)
{
	set(writer, name, format_pixels(pixels).text);
}

static void set_color(xmlTextWriter *writer, const char *name, uint32_t color)
{
	set(writer, name, format_color(color).text);
}

static void set_all(xmlTextWriter *writer, const struct attribute_list *attributes)
{
	list_for_each(attribute, attributes)
		set(writer, attribute->name, attribute->value);
}

static void write_text(xmlTextWriter *writer, const char *text)
{
	xmlTextWriterWriteString(writer, BAD_CAST text);
}

static void write_rect(xmlTextWriter *writer, const struct patch *patch, const char *fill)
{
	begin(writer, "rect");
	set_pixels(writer, "x", patch->x);
	set_pixels(writer, "y", patch->y);
	set_pixels(writer, "width", patch->width);
	set_pixels(writer, "height", patch->height);
	set(writer, "fill", fill);
	end(writer);
}

static void write_patch(xmlTextWriter *writer, const struct patch *patch)
{
	write_rect(writer, patch, format_color(patch->color).text);
	if (patch->hatched)
		write_rect(writer, patch, "url(#hatch)");
}

static void write_hatch_pattern(xmlTextWriter *writer)
{
	begin(writer, "pattern");
	set(writer, "id", "hatch");
	set(writer, "patternUnits", "userSpaceOnUse");
	set(writer, "patternTransform", "skewX(-45)");
	set_pixels(writer, "width", HATCH_PITCH);
	set_pixels(writer, "height", HATCH_PITCH);
	set_pixels(writer, "fill-opacity", HATCH_OPACITY);
	write_patch(writer, &(struct patch){ 0, 0, HATCH_PITCH / 2.0, HATCH_PITCH, PAPER_COLOR });
	end_line(writer);
}

static void write_badge(xmlTextWriter *writer, const struct badge *badge)
{
	begin(writer, "g");
	set(writer, "class", "badge");
	write_patch(writer,
		    &(struct patch){ badge->x, badge->y, BADGE_SIZE, BADGE_SIZE, INK_COLOR });
	begin(writer, "text");
	set_pixels(writer, "x", badge->x + BADGE_SIZE / 2.0);
	set_pixels(writer, "y", badge->y + BADGE_FONT_SIZE);
	set_pixels(writer, "font-size", BADGE_FONT_SIZE);
	set(writer, "font-weight", "bold");
	set(writer, "text-anchor", "middle");
	set_color(writer, "fill", PAPER_COLOR);
	write_text(writer, format_count(badge->number).text);
	end(writer);
	end_line(writer);
}

static void write_mark_line(xmlTextWriter *writer, const struct mark_line *line)
{
	begin(writer, "g");
	set(writer, "class", "mark");
	set(writer, "data-number", format_count(line->number).text);
	write_patch(writer, &line->patch);
	end_line(writer);
}

static void write_frame(xmlTextWriter *writer, const struct frame *frame)
{
	static const struct frame_attributes none;
	const struct frame_attributes *attributes = frame->attributes ?: &none;

	if (attributes->link.count) {
		begin(writer, "a");
		set_all(writer, &attributes->link);
	}
	begin(writer, "g");
	set_all(writer, &attributes->group);
	begin(writer, "title");
	write_text(writer, attributes->title ?: frame->tooltip);
	end(writer);
	write_patch(writer, &frame->patch);
	if (*frame->label) {
		begin(writer, "text");
		set_pixels(writer, "x", frame->label_x);
		set_pixels(writer, "y", frame->baseline);
		if (frame->has_light_label)
			set_color(writer, "fill", PAPER_COLOR);
		write_text(writer, frame->label);
		end(writer);
	}
	if (attributes->link.count)
		end(writer);
	end_line(writer);
}

static void write_background(xmlTextWriter *writer, struct background background)
{
	if (background.is_set) {
		begin(writer, "linearGradient");
		set(writer, "id", "background");
		set(writer, "x2", "0");
		set(writer, "y2", "1");
		for (int stop = 0; stop < 2; stop++) {
			begin(writer, "stop");
			set(writer, "offset", stop ? "1" : "0");
			set_color(writer, "stop-color", stop ? background.bottom : background.top);
			end(writer);
		}
		end(writer);
	}
	begin(writer, "rect");
	set(writer, "class", "paper");
	set(writer, "width", "100%");
	set(writer, "height", "100%");
	set(writer, "fill",
	    background.is_set ? "url(#background)" : format_color(PAPER_COLOR).text);
	end_line(writer);
}

static void write_prose(xmlTextWriter *writer, const struct prose *prose,
			struct background background)
{
	begin(writer, "text");
	set(writer, "class", prose->muted ? "muted" : "ink");
	set_pixels(writer, "x", prose->x);
	set_pixels(writer, "y", prose->baseline);
	set_pixels(writer, "font-size", prose->size);
	set_color(writer, "fill", prose_color(prose, background));
	if (prose->bold)
		set(writer, "font-weight", "bold");
	write_text(writer, prose->text);
	end_line(writer);
}

static void write_outlines(xmlTextWriter *writer, const struct scene *scene)
{
	AUTO_TEXT struct text lines = {};

	list_for_each(frame, &scene->frames)
		if (frame->patch.width >= OUTLINED_WIDTH)
			text_printf(&lines, "M%s %sv%s", format_pixels(frame->patch.x).text,
				    format_pixels(frame->patch.y).text,
				    format_pixels(frame->patch.height).text);
	begin(writer, "path");
	set(writer, "class", "outlines");
	set(writer, "d", text_string(&lines));
	set_color(writer, "stroke", PAPER_COLOR);
	end_line(writer);
}

/* Colours are attributes, so the picture survives a tracker that strips the style sheet. */
static void write_still(xmlTextWriter *writer, const struct scene *scene, bool is_main)
{
	AUTO_FREE char *font = printable_copy(scene->font);

	begin(writer, "g");
	set(writer, "class", scene->background.is_set ? "still" : "still themed");
	set(writer, "font-family", PROSE_FONT);
	if (scene->graphs[GRAPH_THREADS].folding.starts.count)
		write_hatch_pattern(writer);
	write_background(writer, scene->background);
	list_for_each(swatch, &scene->swatches)
		write_patch(writer, swatch);
	list_for_each(prose, &scene->prose)
		write_prose(writer, prose, scene->background);
	begin(writer, "g");
	if (is_main)
		set(writer, "id", "frames");
	set(writer, "font-family", font);
	set_pixels(writer, "font-size", scene->font_size);
	set_color(writer, "fill", LABEL_COLOR);
	list_for_each(frame, &scene->frames)
		write_frame(writer, frame);
	end_line(writer);
	write_outlines(writer, scene);
	list_for_each(line, &scene->mark_lines)
		write_mark_line(writer, line);
	list_for_each(badge, &scene->badges)
		write_badge(writer, badge);
	end_line(writer);
}

static void begin_svg(xmlTextWriter *writer, const struct scene *scene)
{
	AUTO_FREE char *box = format_string("0 0 %s %s", format_pixels(scene->width).text,
					    format_pixels(scene->height).text);

	begin(writer, "svg");
	set(writer, "xmlns", "http://www.w3.org/2000/svg");
	set(writer, "version", "1.1");
	set_pixels(writer, "width", scene->width);
	set_pixels(writer, "height", scene->height);
	set(writer, "viewBox", box);
}

/* The JSON holds nothing that needs escaping. */
static void write_data(xmlTextWriter *writer, const char *mark, const struct text *json)
{
	for (size_t at = 0; at < json->length; at += MAX_TEXT_NODE_BYTES) {
		begin(writer, "metadata");
		set(writer, "class", mark);
		xmlTextWriterWriteRawLen(writer, BAD_CAST(json->at + at),
					 (int)MIN(json->length - at, MAX_TEXT_NODE_BYTES));
		end_line(writer);
	}
}

static void write_source(xmlTextWriter *writer, const char *element, const char *source)
{
	begin(writer, element);
	xmlTextWriterWriteCDATA(writer, BAD_CAST source);
	end_line(writer);
}

/* A comment cannot hold two hyphens in a row. */
static void write_notes(xmlTextWriter *writer, const char *notes)
{
	AUTO_FREE char *printable = printable_copy(notes);
	AUTO_TEXT struct text comment = {};

	text_add_string(&comment, " NOTES: ");
	for (const char *at = printable; *at; at++)
		text_printf(&comment, at[0] == '-' && at[1] == '-' ? "%c " : "%c", *at);
	text_add_char(&comment, ' ');
	xmlTextWriterWriteComment(writer, BAD_CAST comment.at);
}

static void write_document(const struct analysis *analysis, const struct page *page,
			   struct text *out)
{
	xmlTextWriter *writer = open_writer(out);

	xmlTextWriterStartDocument(writer, NULL, analysis->options->encoding ?: "UTF-8", NULL);
	begin_svg(writer, &page->scene);
	if (analysis->options->notes)
		write_notes(writer, analysis->options->notes);
	write_source(writer, "style", template_graph_style);
	write_still(writer, &page->scene, true);
	write_data(writer, EMBED_MARK, &page->embedded.json);
	write_data(writer, VIEW_MARK, &page->view);
	write_source(writer, "script", template_picture_script);
	xmlTextWriterEndDocument(writer);
	xmlFreeTextWriter(writer);
}

bool svg_knows_encoding(const char *name)
{
	xmlCharEncodingHandler *handler = xmlFindCharEncodingHandler(name);

	xmlCharEncCloseFunc(handler);
	return handler;
}

bool render_svg(const struct analysis *analysis, struct text *out, struct error *error)
{
	return page_write_within_budget(analysis, false, write_document, out, error);
}

void svg_write_inline(const struct scene *scene, const char *title, bool is_main, struct text *out)
{
	xmlTextWriter *writer = open_writer(out);

	begin_svg(writer, scene);
	set(writer, "role", "group");
	set(writer, "aria-label", title);
	write_still(writer, scene, is_main);
	end(writer);
	xmlFreeTextWriter(writer);
}
