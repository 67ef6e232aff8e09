/*
 * Shares --max-size among the parts of a page. Sizes are estimates, so a page that turns out too
 * large is built again with less room.
 */
#include "render/flamegraph/page.h"
#include "core/profile/metrics.h"

#include "core/analysis/select/prune.h"
#include "core/profile/timeline.h"
#include "render/flamegraph/intervals.h"

enum {
	FRAME_BYTES = 170, /* of a drawn frame, with its tooltip */
	MAX_STILL_FRAMES = 20000,
	SCRIPT_BYTES = 75000,
	THREAD_DETAIL_BYTES = 150,
	ENDPOINT_BYTES = 160,
	ENDPOINT_ROW_BYTES = 25, /* of its histogram or its series */
	MAX_ATTEMPTS = 12,
	MAX_WHOLE_ATTEMPTS = 5,
};

/* Once something has to go, this is how the room is shared. */
static const double profile_share = 0.62, still_share = 0.35, requests_share = 0.15;
static const double calls_share = 0.25;
/* These come off the top, where there are other metrics or a timeline. */
static const double metrics_share = 0.3, samples_share = 0.1, metric_graphs_share = 0.15;
static const double timeline_share = 0.5, lanes_share = 0.1;
/* Of the room that the sums and the still picture leave, what a report's intervals may take. */
static const double intervals_share = 0.8;

static void page_free(struct page *page)
{
	caption_free(&page->caption);
	scene_free(&page->scene);
	embedded_free(&page->embedded);
	text_free(&page->intervals);
	text_free(&page->view);
}

static size_t thread_detail_bytes(const struct analysis *analysis)
{
	size_t count = 0;

	for (enum side_index side = 0; side < SIDE_COUNT; side++)
		count += analysis_details(analysis, side)->threads.count +
			 names_limit(&analysis_details(analysis, side)->others);
	return count * THREAD_DETAIL_BYTES;
}

static double call_detail_bytes(const struct analysis *analysis)
{
	size_t bytes = 0;

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		list_for_each(calls, &analysis_details(analysis, side)->endpoints_by_recording) {
			size_t rows = calls->lengths.histogram.count + calls->series.count;

			if (calls->role == ENDPOINT_CALLED)
				bytes += ENDPOINT_BYTES + rows * ENDPOINT_ROW_BYTES;
		}
	}
	return (double)bytes;
}

static double room_left(const struct page *page, double room)
{
	size_t taken = page->embedded.json.length + page->view.length +
		       page->scene.frames.count * FRAME_BYTES;

	return MAX(room - (double)taken, 0);
}

static void add_intervals(struct page *page, const struct analysis *analysis,
			  const struct waits *pruned, double room)
{
	AUTO_FREE struct intervals intervals;

	intervals_gather(&intervals, pruned, analysis->waits->unfiltered);
	page->intervals_left_out = intervals.count;
	intervals_cut(&intervals, (size_t)room);
	page->intervals_left_out -= intervals.count;
	intervals_write(&page->intervals, &intervals, pruned);
}

/* The embedded profile's wait events come last, and get all the room that the rest has left. */
static void embed_wait_events(struct page *page, const struct waits *pruned,
			      struct embed_options *embedding, double room)
{
	embedding->timeline_room = (size_t)room_left(page, room);
	embedded_free(&page->embedded);
	page->embedded = (struct embedded){};
	embed_waits(pruned, embedding, &page->embedded);
}

/* The profile is kept whole if it needs no more than `whole_allowance`. */
static void page_build(struct page *page, const struct analysis *analysis, bool is_report,
		       double room, double whole_allowance)
{
	const struct draw_options *options = analysis->options;
	bool has_metrics = has_chosen_metrics(analysis->waits->profile);
	bool has_followed = metric_find(analysis->waits->profile, METRIC_FOLLOWED);
	double metric_room =
		analysis->waits->profile->metrics.count
			? room * (has_metrics || has_followed ? metrics_share : samples_share)
			: 0;
	double graphs_room = is_report && has_metrics ? room * metric_graphs_share : 0;

	page->metric_frames = (size_t)(graphs_room / FRAME_BYTES);
	room -= metric_room + graphs_room;

	bool timed = has_timeline(analysis_details(analysis, AFTER)) &&
		     !analysis_is_comparison(analysis);
	double timeline_room = timed ? room * timeline_share : 0;

	page->lane_bytes = timed && is_report ? (size_t)(room * lanes_share) : 0;
	room -= timeline_room + (double)page->lane_bytes;

	double thread_bytes = (double)thread_detail_bytes(analysis),
	       allowance = room * profile_share;
	struct embed_options embedding = {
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

	if (call_detail_bytes(analysis) > MAX(room * calls_share, whole_allowance / 2))
		embedding.calls_room = (size_t)(room * calls_share) /
					       profile_side_count(analysis->waits->profile) +
				       1;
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
	if (embedding.calls_room)
		list_add(
			&page->caption.notes,
			copy_string(
				"To fit --max-size, the profile that this file carries sums each peer's calls, and may leave out the peers with the least time."));

	double still_room =
		MAX(room * still_share, room - (double)page->embedded.json.length * 1.1);
	struct scene_options composing = { (size_t)MIN(still_room / FRAME_BYTES, MAX_STILL_FRAMES),
					   is_report, (size_t)(room * requests_share) + 1 };

	scene_compose(&page->scene, analysis, &pruned, &page->caption, &composing);
	room += timeline_room + metric_room;
	if (page->lane_bytes && !options->chart)
		add_intervals(page, analysis, &pruned, room_left(page, room) * intervals_share);
	page_add_view(page, analysis);
	if (timed)
		embed_wait_events(page, &pruned, &embedding, room);
}

/* Returns the size of the embedded profile. */
static size_t write_page(const struct analysis *analysis, bool is_report, page_writer_fn *write,
			 double room, double whole_allowance, struct text *out)
{
	CLEANUP(page_free) struct page page = {};

	page_build(&page, analysis, is_report, room, whole_allowance);
	text_cut(out, 0);
	write(analysis, &page, out);
	return page.embedded.json.length;
}

bool page_write_within_budget(const struct analysis *analysis, bool is_report,
			      page_writer_fn *write, struct text *out, struct error *error)
{
	const struct side *sides = analysis->waits->profile->sides;
	double budget = (double)analysis->options->max_size,
	       full_room = MAX(budget - SCRIPT_BYTES, budget / 4), room = full_room;

	/* A profile that was cut for one page is not cut again while fewer still frames will do. */
	for (int attempt = 0;
	     attempt < MAX_WHOLE_ATTEMPTS && MAX(sides[AFTER].cut_off, sides[BEFORE].cut_off) > 0;
	     attempt++) {
		size_t embedded = write_page(analysis, is_report, write, room, budget * 4, out);

		if ((double)out->length <= budget)
			return true;
		if ((double)embedded > full_room)
			break;
		room *= 0.6;
	}
	room = full_room;
	for (size_t attempt = 0, previous = 0; attempt < MAX_ATTEMPTS; attempt++) {
		/* Sizes are estimates, so the whole profile is tried whenever it might fit. */
		write_page(analysis, is_report, write, room, attempt < 2 ? room * 1.2 : 0, out);
		if ((double)out->length <= budget)
			return true;
		if (room < 1)
			break;

		double share_that_fits = budget / (double)out->length;

		/* If far less room changed nothing, then one large part is the cause. */
		if (out->length == previous && share_that_fits < 0.5)
			room = 0;
		room *= share_that_fits * (attempt < 3 ? 0.93 : 0.6);
		previous = out->length;
	}
	return fail(error, "the picture needs at least %s bytes; raise --max-size",
		    format_count(out->length).text);
}
