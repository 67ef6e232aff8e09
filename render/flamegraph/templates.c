#include "render/flamegraph/templates.h"

#define EMBED(symbol, path)                                                                       \
	__asm__(".pushsection .rodata\n.global " #symbol "\n" #symbol ":\n.incbin \"" path "\"\n" \
		".byte 0\n.popsection")

EMBED(template_picture_script, "picture.bundle.js");
EMBED(template_report_script, "report.bundle.js");
EMBED(template_graph_style, "templates/graph.css");
EMBED(template_report_style, "templates/report.css");
EMBED(template_report_page, "templates/report.html");
