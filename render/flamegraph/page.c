#include "render/flamegraph/page.h"

#include "core/analysis/prune.h"
#include "core/profile/timeline.h"

enum {
	FRAME_BYTES = 170, /* of a drawn frame, with its tooltip */
	MAX_STILL_FRAMES = 20000,
	SCRIPT_BYTES = 50000,
	THREAD_DETAIL_BYTES = 150,
	MAX_ATTEMPTS = 12,
};

/* Once something has to go, this is how the room is shared. */
static const double profile_share = 0.62, still_share = 0.35;
/* These come off the top, where there are other metrics or a timeline. */
static const double metrics_share = 0.3, metric_graphs_share = 0.15;
static const double timeline_share = 0.5, lanes_share = 0.1;

static void page_free(struct page *page)
{
	caption_free(&page->caption);
	scene_free(&page->scene);
	embedded_free(&page->embedded);
	text_free(&page->view);
}

static size_t thread_detail_bytes(const struct analysis *analysis)
{
	return (names_limit(&analysis_details(analysis, AFTER)->others) +
		names_limit(&analysis_details(analysis, BEFORE)->others)) *
	       THREAD_DETAIL_BYTES;
}

/* The profile is kept whole if it needs no more than `whole_allowance`. */
static void page_build(struct page *page, const struct analysis *analysis, bool graph_only,
		       double room, double whole_allowance)
{
	const struct draw_options *options = analysis->options;
	double metric_room = analysis->waits->profile->metrics.count ? room * metrics_share : 0;
	double graphs_room = graph_only && metric_room > 0 ? room * metric_graphs_share : 0;

	page->metric_frames = (size_t)(graphs_room / FRAME_BYTES);
	room -= metric_room + graphs_room;
	bool timed = has_timeline(analysis_details(analysis, AFTER)) &&
		     !analysis_is_comparison(analysis);
	double timeline_room = timed ? room * timeline_share : 0;
	page->timeline_bytes = timed && graph_only ? (size_t)(room * lanes_share) : 0;
	room -= timeline_room + (double)page->timeline_bytes;

	double thread_bytes = (double)thread_detail_bytes(analysis),
	       allowance = room * profile_share;
	struct embed_options embedding = {
		.timeline_room = (size_t)timeline_room,
		.metric_room = (size_t)metric_room / profile_side_count(analysis->waits->profile),
		.without_threads = thread_bytes > room / 4 && thread_bytes > whole_allowance / 2
	};
	struct prune_options pruning = {
		.whole_allowance = (size_t)whole_allowance,
		.allowance =
			(size_t)MAX(allowance - (embedding.without_threads ? 0 : thread_bytes), 0),
		.split = analysis_is_split(analysis),
		.from_leaf = options->reverse,
		.keep_root = options->separate_threads,
		.ordered = options->chart,
	};
	AUTO_WAITS struct waits pruned;

	embedding.cut_off = prune_waits(analysis->waits, &pruning, &pruned);
	if (!options->chart)
		waits_sort(&pruned);
	embed_waits(&pruned, &embedding, &page->embedded);
	caption_write(&page->caption, analysis, embedding.cut_off);
	if (embedding.without_threads)
		list_add(
			&page->caption.notes,
			copy_string(
				"To fit --max-size, this file leaves out each thread's own totals."));

	double still_room =
		MAX(room * still_share, room - (double)page->embedded.json.length * 1.1);
	struct scene_options composing = { (size_t)MIN(still_room / FRAME_BYTES, MAX_STILL_FRAMES),
					   graph_only };

	scene_compose(&page->scene, analysis, &pruned, &page->caption, &composing);
	page_add_view(page, analysis, &pruned);
}

bool page_write_within_budget(const struct analysis *analysis, bool graph_only,
			      page_writer_fn *write, struct text *out, struct error *error)
{
	double budget = (double)analysis->options->max_size,
	       room = MAX(budget - SCRIPT_BYTES, budget / 4);

	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		CLEANUP(page_free) struct page page = {};

		/* Sizes are estimates, so the whole profile is tried whenever it might fit. */
		page_build(&page, analysis, graph_only, room, attempt < 2 ? room * 1.2 : 0);
		text_cut(out, 0);
		write(analysis, &page, out);
		if ((double)out->length <= budget)
			return true;
		room *= budget / (double)out->length * (attempt < 3 ? 0.93 : 0.6);
	}
	return fail(error, "the picture needs at least %s bytes; raise --max-size",
		    format_count(out->length).text);
}
