/*
 * Two passes. The first looks at one stack at a time, and decides which frames must be shown, which
 * are hidden, and which may be folded. The second knows how wide each frame is, and opens a new box
 * in a run of frames that may be folded wherever the run splits into wide branches.
 *
 *     gunicorn                         shown: the thread
 *     _start, __libc_start_main        hidden: start-up
 *     Arbiter.run (gunicorn/...)       shown: it opens a box
 *     ... Flask.dispatch_request       folded into that box
 *     _PyEval_EvalFrameDefault         hidden: the interpreter
 *     fetch_price (shop.py)            shown: the program's own
 *     poll                             shown: the call that blocked
 *     do_syscall_64                    hidden: system call entry
 *     do_sys_poll                      shown: the kernel frame that says why
 *     schedule, __schedule             hidden: the scheduler
 *
 * The page's script is given the roles, so these rules have no copy in JavaScript.
 */
#include "render/flamegraph/fold.h"

#include "core/analysis/judge/call_site.h"
#include "core/profile/frame.h"

enum {
	/* Past this many rows, the program's outer frames are folded too, as a framework's are. */
	MAX_COMFORTABLE_ROWS = 32,
	MAX_ROWS_OF_REQUESTS = 24, /* which have more panels below them */
	/* So few frames before the one that says why are only a system call's wrappers. */
	MAX_KERNEL_WRAPPERS = 3,
};

/* How many of the program's innermost frames each attempt keeps. One stack needs only the first
 * two, and stacks that stand on each other may need all. */
static const size_t inner_frames_kept[] = { SIZE_MAX, 8, 3, 1 };

/* Shares of a panel: a branch that is worth a box, and stacks that are wide enough to add rows. */
static const double wide_share = 0.03, visible_share = 0.01;
/* A frame with less than this of its box's width is a branch. */
static const double same_width_share = 0.8;

/* Frames that say what is unknown, or that no code was waiting. */
static const char *const notices[] = { FRAME_TRUNCATED, FRAME_STACK_LOST, FRAME_NOT_SAMPLED,
				       FRAME_PREEMPTED, FRAME_RUNNING,	  FRAME_SIGNAL };

struct node_widths {
	double all;
	double shown; /* of the stacks that need this frame shown */
};

struct folder {
	const struct waits *waits;
	const struct fold_options *options;
	struct classifier classifier;
	uint32_t *thread_groups;
	struct path whole, path, waker; /* the second is the stack in hand, within the first */
	/* As it is drawn: a root for each panel, then thread groups. */
	struct tree tree;
	struct path nodes; /* one for each role */
	unsigned attempts[PANEL_COUNT];
};

static void folder_free(struct folder *folder)
{
	classifier_free(&folder->classifier);
	free(folder->thread_groups);
	free(folder->whole.at);
	free(folder->waker.at);
	tree_free(&folder->tree);
	free(folder->nodes.at);
}

void folding_free(struct folding *folding)
{
	free(folding->roles.at);
	free(folding->starts.at);
}

static struct traits traits_at(struct folder *folder, size_t index)
{
	return classifier_traits(&folder->classifier, folder->path.at[index]);
}

static bool is_plumbing(struct traits traits)
{
	return traits.scheduler || traits.tags & TAG_PLUMBING;
}

static bool is_own(struct traits traits)
{
	return !traits.library && !traits.unnamed && !is_plumbing(traits);
}

static bool is_notice(const struct folder *folder, size_t index)
{
	struct slice name = names_slice(&folder->waits->profile->names, folder->path.at[index]);

	for (size_t i = 0; name.at[0] == '[' && i < ARRAY_SIZE(notices); i++)
		if (slice_is(name, notices[i]))
			return true;
	return false;
}

static void choose_user_roles(struct folder *folder, const struct stack_shape *shape, size_t kept,
			      uint8_t *roles)
{
	size_t first_interpreted = 0, last_interpreted = 0, own_seen = 0;

	for (size_t i = 1; i < shape->kernel_start; i++) {
		if (traits_at(folder, i).interpreted) {
			first_interpreted = first_interpreted ?: i;
			last_interpreted = i;
		}
	}
	for (size_t i = shape->kernel_start; i-- > 1;) {
		struct traits traits = traits_at(folder, i);
		bool of_interpreter =
			first_interpreted && !traits.interpreted &&
			(!is_own(traits) || (first_interpreted < i && i < last_interpreted));

		if (is_plumbing(traits) || of_interpreter)
			roles[i] = ROLE_HIDDEN;
		else if (!is_own(traits) || ++own_seen > kept)
			roles[i] = ROLE_FOLDED;
	}
	/* Without libc's symbols, start-up has no names to know it by. */
	for (size_t i = 1; i < shape->kernel_start; i++) {
		struct traits traits = traits_at(folder, i);

		if (!is_plumbing(traits) && !(traits.library && traits.unnamed))
			break;
		roles[i] = ROLE_HIDDEN;
	}
}

/* The call that blocked, and the library frames that a rule says something about. */
static void show_telling_frames(struct folder *folder, const struct stack_shape *shape,
				uint8_t *roles)
{
	size_t call = 0, judged = 0, meaning = 0;

	for (size_t i = shape->kernel_start; i-- > 1;) {
		struct traits traits = traits_at(folder, i);

		if (is_plumbing(traits))
			continue;
		if (!call && !traits.unnamed)
			call = i;
		else if (!call && traits.library)
			roles[i] = ROLE_HIDDEN;
		judged = judged ?: traits.judgement_rule ? i : 0;
		meaning = traits.means_rule ? i : meaning;
	}
	roles[call] = roles[judged] = roles[meaning] = ROLE_SHOWN;
}

static void choose_kernel_roles(struct folder *folder, const struct stack_shape *shape,
				uint8_t *roles)
{
	bool blocked = !reason_is_cpu_wait(shape->reason);
	size_t innermost = 0, with_rule = 0, on_the_way = 0;

	for (size_t i = shape->kernel_start; i < shape->end; i++) {
		struct traits traits = traits_at(folder, i);

		roles[i] = ROLE_HIDDEN;
		if (is_plumbing(traits))
			continue;
		innermost = i;
		with_rule = traits.kernel_rule && blocked ? i : with_rule;
	}

	size_t why = with_rule ?: innermost;

	for (size_t i = shape->kernel_start; i < why; i++)
		on_the_way += !is_plumbing(traits_at(folder, i));
	for (size_t i = shape->kernel_start; blocked && on_the_way > MAX_KERNEL_WRAPPERS && i < why;
	     i++)
		if (!is_plumbing(traits_at(folder, i)))
			roles[i] = ROLE_FOLDED;
	roles[why] = ROLE_SHOWN;
}

/* Of a waker, whose frames run from its leaf to its name: its own function, and its name. */
static void choose_waker_roles(struct folder *folder, const struct stack_shape *shape,
			       uint8_t *roles)
{
	const struct path *path = &folder->path;

	folder->waker.count = 0;
	for (size_t i = path->count; i-- > shape->end + 1;) {
		list_add(&folder->waker, path->at[i]);
		roles[i] = i + 1 < path->count ? ROLE_HIDDEN : ROLE_SHOWN;
	}
	if (!folder->waker.count)
		return;

	struct stack_shape waker = classify_stack(&folder->classifier, &folder->waker);

	for (size_t i = path->count - waker.kernel_start; i < path->count; i++) {
		struct traits traits = traits_at(folder, i);

		if (is_own(traits) && traits.interpreted == waker.has_interpreted) {
			roles[i] = ROLE_SHOWN;
			break;
		}
	}
}

static enum panel panel_of(const struct folder *folder, const struct classified_stack *wait)
{
	return folder->options->split ? wait_panel(wait) : PANEL_STALLS;
}

static struct stack_shape choose_roles(struct folder *folder, const struct classified_stack *wait,
				       uint8_t *roles)
{
	struct stack_shape shape = classify_stack(&folder->classifier, &folder->path);

	choose_user_roles(folder, &shape,
			  inner_frames_kept[folder->attempts[panel_of(folder, wait)]], roles);
	if (!reason_is_cpu_wait(shape.reason))
		show_telling_frames(folder, &shape, roles);
	choose_kernel_roles(folder, &shape, roles);
	/* Once a thread is woken, it waits for a CPU and no longer for its waker. */
	if (wait->kind == KIND_WOKEN)
		memset(roles + shape.end, ROLE_HIDDEN, folder->path.count - shape.end);
	else
		choose_waker_roles(folder, &shape, roles);
	for (size_t i = 1; i < shape.end; i++)
		if (is_notice(folder, i))
			roles[i] = ROLE_SHOWN;
	return shape;
}

/* Between rows, the way into the program says nothing that the row below has not. */
static void hide_way_in(struct folder *folder, uint8_t *roles)
{
	struct call_site site =
		call_site_of(folder->waits->profile, &folder->classifier, &folder->path);
	size_t first = site.function;

	for (size_t i = site.function; i-- > 1;) {
		struct traits traits = traits_at(folder, i);

		/* What started a server is the same for all its handlers. */
		if (traits.tags & TAG_HANDLER)
			break;
		if (is_own_frame(&site, traits) && !is_plumbing(traits))
			first = i;
	}
	if (first)
		memset(roles + 1, ROLE_HIDDEN, first - 1);
	if (site.function)
		roles[site.function] = ROLE_SHOWN;
}

static void choose_roles_between_rows(struct folder *folder, const struct classified_stack *wait,
				      uint8_t *roles)
{
	const struct rows *rows = folder->options->rows;
	const struct path *whole = &folder->whole;

	for (size_t start = 0, end = 0; start < whole->count; start = ++end) {
		while (end < whole->count && !rows_find(rows, whole->at[end]))
			end++;
		if (end == start)
			continue;
		folder->path = (struct path){ whole->at + start, end - start };

		struct stack_shape shape = choose_roles(folder, wait, roles + start);

		hide_way_in(folder, roles + start);
		if (!rows->shows_threads || start > 1)
			roles[start] = ROLE_HIDDEN;
		/* What stands on it tells why it waits, better than the kernel does. */
		if (end < whole->count)
			memset(roles + start + shape.kernel_start, ROLE_HIDDEN,
			       end - start - shape.kernel_start);
	}
}

static void add_stack(struct folder *folder, struct folding *folding,
		      const struct classified_stack *wait)
{
	const struct path *whole = &folder->whole;
	uint32_t node = tree_child(&folder->tree, 0, panel_of(folder, wait) + 1);

	tree_get_path(&folder->waits->profile->tree, wait->node, &folder->whole);
	for (size_t i = 0; i < whole->count; i++) {
		node = tree_child(&folder->tree, node,
				  i ? whole->at[i] : folder->thread_groups[whole->at[i]]);
		list_add(&folder->nodes, node);
		list_add(&folding->roles, ROLE_SHOWN);
	}

	uint8_t *roles = folding->roles.at + folding->roles.count - whole->count;

	folder->path = *whole;
	if (folder->options->rows)
		choose_roles_between_rows(folder, wait, roles);
	else
		choose_roles(folder, wait, roles);
	list_add(&folding->starts, folding->roles.count);
}

static double width_of(const struct folder *folder, const struct classified_stack *wait)
{
	return scaled(folder->options->scale, wait->side, wait->weight);
}

/* Returns how many frames of the stack are shown. */
static size_t open_boxes(const struct node_widths *widths, double wide, const uint32_t *nodes,
			 uint8_t *roles, size_t count)
{
	double box = 0; /* the width of the open box, if there is one */
	size_t rows = 0;

	for (size_t i = 0; i < count; i++) {
		struct node_widths frame = widths[nodes[i]];

		if (roles[i] == ROLE_HIDDEN)
			continue;
		if (roles[i] == ROLE_SHOWN || frame.shown >= wide)
			box = 0;
		else if (box <= 0 || (frame.all >= wide && frame.all < same_width_share * box))
			box = frame.all;
		else
			continue;
		roles[i] = ROLE_SHOWN;
		rows++;
	}
	return rows;
}

/* Returns whether a panel has turned out too tall. */
static bool fold_once(struct folder *folder, struct folding *folding)
{
	const struct waits *waits = folder->waits;
	double totals[PANEL_COUNT] = {}, tall[PANEL_COUNT] = {};
	size_t most_rows = folder->options->rows ? MAX_ROWS_OF_REQUESTS : MAX_COMFORTABLE_ROWS;
	bool any_too_tall = false;

	folder->nodes.count = folding->roles.count = folding->starts.count = 0;
	list_add(&folding->starts, 0);
	list_for_each(wait, &waits->list)
		add_stack(folder, folding, wait);

	const size_t *starts = folding->starts.at;
	AUTO_FREE struct node_widths *widths = allocate(folder->tree.nodes.count, sizeof(*widths));

	list_for_each(mark, folder->options->marks)
		if (starts[mark->wait] + mark->level < starts[mark->wait + 1])
			folding->roles.at[starts[mark->wait] + mark->level] = ROLE_SHOWN;
	for (size_t i = 0; i < waits->list.count; i++) {
		double width = width_of(folder, &waits->list.at[i]);

		totals[panel_of(folder, &waits->list.at[i])] += width;
		for (size_t at = starts[i]; at < starts[i + 1]; at++) {
			widths[folder->nodes.at[at]].all += width;
			if (folding->roles.at[at] == ROLE_SHOWN)
				widths[folder->nodes.at[at]].shown += width;
		}
	}
	for (size_t i = 0; i < waits->list.count; i++) {
		enum panel panel = panel_of(folder, &waits->list.at[i]);

		if (open_boxes(widths, wide_share * totals[panel], folder->nodes.at + starts[i],
			       folding->roles.at + starts[i],
			       starts[i + 1] - starts[i]) > most_rows)
			tall[panel] += width_of(folder, &waits->list.at[i]);
	}
	for (enum panel panel = 0; panel < PANEL_COUNT; panel++) {
		bool is_too_tall = tall[panel] > visible_share * totals[panel];

		folder->attempts[panel] += is_too_tall;
		any_too_tall |= is_too_tall;
	}
	return any_too_tall;
}

void fold_waits(struct folding *folding_ret, const struct waits *waits,
		const struct fold_options *options)
{
	CLEANUP(folder_free)
	struct folder folder = { waits, options, .classifier.profile = waits->profile,
				 .thread_groups = thread_group_names(waits->profile) };
	size_t attempts = options->rows ? ARRAY_SIZE(inner_frames_kept) : 2;

	*folding_ret = (struct folding){};
	tree_init(&folder.tree);
	while (attempts-- && fold_once(&folder, folding_ret))
		;
}
