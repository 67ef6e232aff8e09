#include "render/flamegraph/request_graph.h"

#include <math.h>

#include "core/analysis/account/requests_view.h"
#include "core/analysis/account/site.h"
#include "core/analysis/judge/call_site.h"
#include "core/profile/frame.h"
#include "render/wording/steps.h"

enum {
	/* Past this many parts, the thin peers share a row. */
	MAX_PARTS_APART = 500,
};

/* Where a step has got to in the graph. */
struct placed_step {
	uint32_t node, height;
	enum reason reason;
	uint32_t mark_level;
	bool has_changed; /* it, or a step below it, belongs to a change of a comparison */
};

struct drawing {
	struct graph *graph;
	const struct analysis *analysis;
	size_t mark_limit;
	struct marks marks; /* by the waits' order before they are sorted */
	LIST(struct classifier) classifiers;
	struct path path;
};

static void drawing_free(struct drawing *drawing)
{
	list_for_each(classifier, &drawing->classifiers)
		classifier_free(classifier);
	free(drawing->classifiers.at);
	free(drawing->marks.at);
	free(drawing->path.at);
}

/* The graph's own frames are folded by what their profiles know of them. */
static struct classifier *classifier_of(struct drawing *drawing, const struct profile *source)
{
	list_for_each(classifier, &drawing->classifiers)
		if (classifier->profile == source)
			return classifier;
	frame_infos_merge(&drawing->graph->own_profile->sides[AFTER].details.frames,
			  &source->sides[AFTER].details.frames);
	list_add(&drawing->classifiers, (struct classifier){ .profile = source });
	return list_last(&drawing->classifiers);
}

static void add_frame(struct drawing *drawing, struct placed_step *placed, const char *name)
{
	placed->node = profile_child(drawing->graph->own_profile, placed->node, slice_of(name));
	placed->height++;
}

/* Takes the label. */
static void add_row(struct drawing *drawing, struct placed_step *placed, struct text *label,
		    struct row row)
{
	AUTO_FREE char *plain = take_unmarked(label);

	placed->mark_level = placed->height++;
	placed->reason = row.reason;
	placed->node = rows_add(&drawing->graph->rows, drawing->graph->own_profile, placed->node,
				plain, row);
}

/* Returns the level of its function, or 0. Its waker gives way to the holder. */
static size_t add_stack(struct drawing *drawing, struct placed_step *placed,
			const struct step *step)
{
	struct classifier *classifier = classifier_of(drawing, step->profile);
	size_t first = placed->height;

	tree_get_path(&step->profile->tree, step->node, &drawing->path);

	struct call_site site = call_site_of(step->profile, classifier, &drawing->path);

	for (size_t i = 0; i < site.shape.end; i++) {
		add_frame(drawing, placed, profile_true_name(step->profile, drawing->path.at[i]));
		if (i >= site.shape.kernel_start &&
		    classifier_traits(classifier, drawing->path.at[i]).kernel)
			hashmap_set(&drawing->graph->kernel_names,
				    tree_name(&drawing->graph->own_profile->tree, placed->node),
				    true);
	}
	return site.function ? first + site.function : 0;
}

/* Where only a function is known. Every stack begins with a thread, which is not drawn. */
static void add_call_alone(struct drawing *drawing, struct placed_step *placed,
			   const struct profile *names, uint32_t function, uint32_t callee)
{
	if (!function && !callee)
		return;
	classifier_of(drawing, names);
	add_frame(drawing, placed, FRAME_UNKNOWN);
	if (function)
		add_frame(drawing, placed, profile_true_name(names, function));
	if (callee)
		add_frame(drawing, placed, profile_true_name(names, callee));
}

static void add_holder(struct drawing *drawing, struct placed_step *placed, const struct step *step,
		       const struct profile *names)
{
	const struct chain_link *link = &step->share->site.chain.links[step->link];
	struct text label = {};

	add_step_label(&label, step, names);
	add_row(drawing, placed, &label,
		(struct row){ .reason = placed->reason, .is_process = true });
	if (!link->is_explained)
		return;
	add_holder_label(&label, link, names);
	add_row(drawing, placed, &label, (struct row){ .reason = link->reason });
	if (step->node)
		add_stack(drawing, placed, step);
	else
		add_call_alone(drawing, placed, names, link->function, link->callee);
}

static void add_waiter(struct drawing *drawing, struct placed_step *placed, const struct step *step,
		       const struct profile *names, const struct finding *finding)
{
	if (!step->node) {
		if (step->share && !step->is_thin)
			add_call_alone(drawing, placed, names, step->share->site.sender, 0);
		return;
	}

	size_t function = add_stack(drawing, placed, step);

	if (function && finding && finding_is_blocked(finding) && finding->sites <= 1)
		placed->mark_level = function;
}

static struct row row_of(const struct step *step)
{
	bool is_own_part = step->kind == STEP_PART;

	return (struct row){
		.reason = step->kind == STEP_NETWORK ? REASON_NETWORK : step->part.reason,
		.is_process = step->kind == STEP_SERVICE,
		.is_queue = is_own_part && request_part_is_queue(&step->part),
		.is_hatched = is_own_part && step->part.kind == PART_UNEXPLAINED,
	};
}

static bool has_changed_queue(const struct findings *findings, const struct step *step)
{
	list_for_each(finding, &findings->stalls)
		if (step->kind == STEP_PART && request_part_is_queue(&step->part) &&
		    account_covers(step->account, finding->service) && finding->queue_change != 0)
			return true;
	return false;
}

static void add_wait(struct drawing *drawing, const struct requests_view *view,
		     const struct placed_step *placed, uint32_t last, enum side_index side)
{
	struct waits *waits = &drawing->graph->waits;
	struct classified_stack wait = {
		(uint64_t)llround(MIN(view->tree.at[last].self_ns, 0x1p62)),
		placed[last].node,
		.first_detail = drawing->marks.count,
		.reason = placed[last].reason,
		.kind = KIND_STALL,
		.side = side,
		.steady = waits->profile->is_comparison && !placed[last].has_changed,
	};

	if (!wait.weight || !wait.node)
		return;
	for (uint32_t step = last; step; step = view->tree.at[step].parent) {
		uint32_t number = view->places[step];

		if (!number || number > drawing->mark_limit)
			continue;
		wait.finding = number;
		list_add(&drawing->marks,
			 (struct mark){ wait.first_detail, placed[step].mark_level, number });
	}
	list_add(&waits->list, wait);
}

static bool is_thin_peer(const struct requests_view *view, const struct step *step,
			 double least_share)
{
	return step->kind == STEP_PART && step->part.kind == PART_UPSTREAM &&
	       step->account->parts.count > MAX_PARTS_APART &&
	       step->ns < view->tree.at[0].ns * least_share;
}

static void add_side(struct drawing *drawing, enum side_index side, double least_share)
{
	const struct analysis *analysis = drawing->analysis;
	const struct findings *findings = &analysis->findings;
	const struct profile *names =
		findings->whole[side] ? findings->whole[side]->profile : analysis->waits->profile;
	CLEANUP(requests_view_free) struct requests_view view;

	requests_view_make(&view, findings, analysis->waits, side, least_share);
	drawing->graph->scale.factors[side] = view.factor;

	AUTO_FREE struct placed_step *placed = allocate(view.tree.count, sizeof(*placed));

	for (uint32_t i = 1; i < view.tree.count; i++) {
		const struct step *step = &view.tree.at[i];
		const struct finding *finding =
			view.places[i] ? &findings->stalls.at[view.places[i] - 1] : NULL;
		struct text label = {};

		placed[i] = placed[step->parent];
		placed[i].has_changed |= finding || has_changed_queue(findings, step);
		if (step->kind == STEP_STACK) {
			add_waiter(drawing, &placed[i], step, names, finding);
		} else if (step->kind == STEP_HOLDER) {
			add_holder(drawing, &placed[i], step, names);
		} else {
			if (is_thin_peer(&view, step, least_share))
				text_add_string(&label, "waiting for other peers");
			else
				add_step_label(&label, step, names);
			add_row(drawing, &placed[i], &label, row_of(step));
		}
		add_wait(drawing, &view, placed, i, side);
	}
}

/* Until now, a wait's `first_detail` and the `wait` of its marks were the place of the first. */
static void sort_with_marks(struct drawing *drawing)
{
	struct graph *graph = drawing->graph;

	waits_sort(&graph->waits);
	list_for_each(wait, &graph->waits.list) {
		for (size_t i = wait->first_detail; wait->finding && i < drawing->marks.count &&
						    drawing->marks.at[i].wait == wait->first_detail;
		     i++) {
			list_add(&graph->marks, drawing->marks.at[i]);
			list_last(&graph->marks)->wait = wait - graph->waits.list.at;
		}
	}
}

struct drawn_colors request_graph_colors(const struct analysis *analysis)
{
	static const double least_visible_share = 0.001;
	CLEANUP(requests_view_free) struct requests_view view;
	struct drawn_colors colors = {};

	requests_view_make(&view, &analysis->findings, analysis->waits, AFTER, least_visible_share);
	for (uint32_t i = 1; i < view.tree.count; i++) {
		const struct step *step = &view.tree.at[i];

		if (step->kind == STEP_HOLDER) {
			const struct chain_link *link = &step->share->site.chain.links[step->link];

			colors.has_reason[link->reason] |= link->is_explained;
		} else if (step->kind != STEP_STACK && step->kind != STEP_SERVICE) {
			struct row row = row_of(step);

			colors.has_queue |= row.is_queue;
			colors.has_reason[row.reason] |= !row.is_queue;
		}
	}
	return colors;
}

void request_graph_build(struct graph *graph_ret, const struct analysis *analysis,
			 size_t mark_limit, double least_share)
{
	CLEANUP(drawing_free) struct drawing drawing = { graph_ret, analysis, mark_limit };
	struct profile *profile = profile_new();
	struct unit ns = unit_named("ns", 0);

	profile->is_comparison = analysis_is_comparison(analysis);
	*graph_ret = (struct graph){
		{ profile, .off_cpu = true, .unit = ns },
		profile,
		{ BASIS_RAW, ns, { 1, 1 } },
		.rows.shows_threads =
			drawn_account(&analysis->findings, analysis->waits, AFTER)->service.is_job,
	};
	for (enum side_index side = 0; side < profile_side_count(profile); side++)
		add_side(&drawing, side, least_share);
	sort_with_marks(&drawing);
	fold_waits(
		&graph_ret->folding, &graph_ret->waits,
		&(struct fold_options){ &graph_ret->scale, &graph_ret->marks, &graph_ret->rows });
}
