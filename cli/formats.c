#include "cli/formats.h"

#include "core/formats/write_folded.h"
#include "render/export/export.h"

static const struct format formats[] = {
	{ "svg", "*.svg", "svg", .render = render_svg },
	{ "html", "*.html *.htm", "html", .needs_findings = true, .render = render_html },
	{ "png", "*.png", "png", .render = render_png },
	{ "pdf", "*.pdf", "pdf", .render = render_pdf },
	{ "md", "*.md", "md", true, true, render_markdown },
	{ "text", "*.txt", "txt", true, true, render_text },
	{ "pyroscope", "*.pyroscope.pb.gz", "pyroscope.pb.gz", .render = export_pyroscope,
	  .is_packed = true },
	{ "pprof", "*.pb.gz *.pprof", "pb.gz", .render = export_pprof, .is_packed = true },
	{ "speedscope", "*.speedscope.json", "speedscope.json", .render = export_speedscope },
	{ "trace", "*.trace.json *.trace.json.gz", "trace.json", .render = export_trace,
	  .needs_timeline = true },
	{ "otf2", "*.otf2", "otf2", .needs_timeline = true },
	{ "json", "*.json", "json", true, true, render_json },
	{ "recording", "*.folded *.folded.gz", "folded", true, .write = write_recording },
	{ "folded", "", "folded", true, .write = write_folded },
};

const struct format *format_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcmp(name, formats[i].name))
			return &formats[i];
	return NULL;
}

const struct format *format_of_file(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (slice_matches(slice_of(path), formats[i].endings))
			return &formats[i];
	return NULL;
}

void add_format_names(struct text *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		text_printf(text, "%s%s", i ? ", " : "", formats[i].name);
}
