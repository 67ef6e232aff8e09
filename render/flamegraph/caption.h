/* The words around a graph, which the still picture and the page's script both show. */
#pragma once

#include "render/flamegraph/graph.h"
#include "render/wording/wording.h"

enum {
	MAX_ANSWERS = 3,
};

struct keyed_line {
	char *text;
	uint32_t color;
	unsigned number; /* of an answer whose frame is marked, or 0 */
	bool hatched;
	size_t place; /* of an answer among the stalls, from 1; or 0 */
};

struct keyed_lines {
	struct keyed_line *at;
	size_t count, capacity;
};

struct panel_caption {
	enum panel panel;
	char *root_name;
	char *heading, *explanation; /* NULL for a lone panel that needs none */
	enum graph_kind graph;
	bool is_strip;	    /* only its first rows are drawn, until it is clicked */
	double strip_width; /* as a share of the picture's */
};

/* All text is plain and printable. */
struct caption {
	char *title, *subtitle, *facts, *headline;
	struct keyed_lines answers, legend;
	bool split, compact;
	double cut_off;
	LIST(struct panel_caption) panels;
	struct lines notes;
};

enum coloring {
	COLORING_REASON,
	COLORING_NAME,
	COLORING_CHANGE,
};

enum coloring analysis_coloring(const struct analysis *analysis);
/* Whether frames are folded and findings marked. Otherwise it is the classic graph. */
bool analysis_is_compact(const struct analysis *analysis);
/* Whether the first panel is the requests' time. */
bool analysis_draws_requests(const struct analysis *analysis);
/* Whether stalls and idle time each get a panel. */
bool analysis_is_split(const struct analysis *analysis);
uint32_t color_of_finding(const struct analysis *analysis, const struct finding *finding);
uint32_t color_of_figures(const struct analysis *analysis, const double figures[SIDE_COUNT],
			  double growth);

void caption_write(struct caption *caption_ret, const struct analysis *analysis, double cut_off);
void caption_free(struct caption *caption);
