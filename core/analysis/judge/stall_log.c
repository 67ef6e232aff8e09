#include "core/analysis/judge/stall_log.h"

#include <inttypes.h>

#include "core/analysis/judge/call_site.h"

enum {
	MAX_STALLS = 20000,
};

void stall_log_free(struct stall_log *log)
{
	if (log->classifier)
		classifier_free(log->classifier);
	free(log->classifier);
	profile_free(log->stacks);
	free(log->stalls.at);
	free(log->workers.at);
	free(log->target);
	*log = (struct stall_log){};
}

/* Lengths stay apart by powers of two, so that a higher threshold still tells them apart. */
static uint64_t merge_key(const struct stall *stall)
{
	return hash_mix(hash_mix(0, key_pair(stall->node, stall->tid)),
			key_pair(stall->reason, __builtin_clzll(stall->longest_ns | 1)));
}

static void merge_older_half(struct stall_log *log)
{
	AUTO_HASHMAP struct hashmap merged = {};
	struct stall *stalls = log->stalls.at;
	size_t kept = 0;

	for (size_t i = 0; i < log->stalls.count; i++) {
		uint32_t number =
			i < MAX_STALLS / 2 ? hashmap_get(&merged, merge_key(&stalls[i])) : 0;
		if (number) {
			struct stall *into = &stalls[number - 1];
			into->end_ns = MAX(into->end_ns, stalls[i].end_ns);
			into->ns += stalls[i].ns;
			into->count += stalls[i].count;
			into->longest_ns = MAX(into->longest_ns, stalls[i].longest_ns);
		} else {
			stalls[kept++] = stalls[i];
			hashmap_set(&merged, merge_key(&stalls[i]), kept);
		}
	}

	size_t excess = kept - MIN(kept, MAX_STALLS * 3 / 4);
	for (size_t i = 0; i < excess; i++) {
		log->lost += stalls[i].count;
		log->dropped += stalls[i].count;
	}
	log->stalls.count = kept - excess;
	memmove(stalls, stalls + excess, log->stalls.count * sizeof(*stalls));
}

void stall_log_add(struct stall_log *log, struct stall stall)
{
	if (!log->classifier) {
		log->classifier = allocate(1, sizeof(*log->classifier));
		log->classifier->profile = log->stacks;
	}
	if (log->stalls.count >= MAX_STALLS && !stall.is_open)
		merge_older_half(log);
	stall.count = 1;
	stall.longest_ns = stall.ns;
	list_add(&log->stalls, stall);
}

void stall_log_age(struct stall_log *log, uint64_t from_ns)
{
	size_t kept = 0;

	list_for_each(stall, &log->stalls)
		if (stall->end_ns > from_ns && !stall->is_open)
			log->stalls.at[kept++] = *stall;
	log->stalls.count = kept;
	log->from_ns = from_ns;
}

static uint32_t copy_name(struct profile *to, const struct profile *from, uint32_t name)
{
	return name ? profile_name(to, slice_of(profile_true_name(from, name))) : 0;
}

struct copying {
	const struct profile *from;
	struct profile *to;
	const char *filter;
	struct hashmap node_of, matching;
	struct path path;
};

static uint32_t copy_stack(struct copying *copying, uint32_t node)
{
	uint32_t copied = hashmap_get(&copying->node_of, node);
	if (copied)
		return copied;

	tree_get_path(&copying->from->tree, node, &copying->path);
	list_for_each(name, &copying->path) {
		if (*copying->filter &&
		    strcasestr(profile_true_name(copying->from, *name), copying->filter))
			hashmap_set(&copying->matching, node, true);
		copied = tree_child(&copying->to->tree, copied,
				    copy_name(copying->to, copying->from, *name));
	}
	hashmap_set(&copying->node_of, node, copied);
	return copied;
}

static bool passes_filter(const struct copying *copying, const struct stall *stall)
{
	return !*copying->filter || hashmap_get(&copying->matching, stall->node) ||
	       strcasestr(stall_kind_name(stall->reason), copying->filter) ||
	       (stall->file &&
		strcasestr(profile_true_name(copying->from, stall->file), copying->filter));
}

void stall_log_copy(struct stall_log *copy, const struct stall_log *log, uint64_t threshold_ns,
		    const char *filter)
{
	struct stall_log fresh = {
		profile_new(),	    .loop = log->loop, copy_string(log->target ?: ""),
		log->unix_start_ns, log->from_ns,      log->now_ns,
		threshold_ns,	    log->lost,	       log->dropped
	};
	struct copying copying = { log->stacks, fresh.stacks, filter };

	fresh.exited_workers = log->exited_workers;
	list_for_each(worker, &log->workers)
		list_add(&fresh.workers, *worker);
	list_for_each(old, &log->stalls) {
		struct stall stall = *old;
		stall.node = copy_stack(&copying, old->node);
		if (stall.longest_ns < threshold_ns || !passes_filter(&copying, old))
			continue;
		stall.file = copy_name(fresh.stacks, log->stacks, old->file);
		if (stall.count == 1)
			stall.ns = MIN(stall.ns, stall.end_ns - log->from_ns);
		list_add(&fresh.stalls, stall);
	}
	hashmap_free(&copying.node_of);
	hashmap_free(&copying.matching);
	free(copying.path.at);
	stall_log_free(copy);
	*copy = fresh;
}

uint32_t stall_function(const struct stall_log *log, struct classifier *classifier,
			const struct stall *stall, uint32_t *callee_ret)
{
	AUTO_FREE struct path path = {};

	tree_get_path(&log->stacks->tree, stall->node, &path);
	struct call_site site = call_site_of(log->stacks, classifier, &path);
	*callee_ret = site.function ? site.callee : 0;
	return site.function ? path.at[site.function] : site.callee ?: path.at[0];
}

static uint32_t copy_outline(struct profile *to, const struct stall_log *log,
			     struct classifier *classifier, uint32_t node)
{
	AUTO_FREE struct path path = {};
	uint32_t copied = 0;

	tree_get_path(&log->stacks->tree, node, &path);
	struct call_site site = call_site_of(log->stacks, classifier, &path);
	for (size_t i = 0; i <= site.function; i++)
		if (!i || !classifier_traits(classifier, path.at[i]).library)
			copied = tree_child(&to->tree, copied,
					    copy_name(to, log->stacks, path.at[i]));
	return site.callee ? tree_child(&to->tree, copied, copy_name(to, log->stacks, site.callee))
			   : copied;
}

struct recording stall_log_recording(const struct stall_log *log)
{
	uint64_t id = hash_mix(log->unix_start_ns, log->now_ns);
	struct recording recording = { .id = format_string("%016" PRIx64, id),
				       .metric = copy_string(METRIC_OFF_CPU),
				       .unit = copy_string("us"),
				       .version = copy_string(PROGRAM_VERSION),
				       .target = printable_copy(log->target ?: ""),
				       .workers = copy_string(loop_names[log->loop]),
				       .threads = MAX(log->workers.count, 1),
				       .filters.present = true,
				       .losses.live_waits = log->lost - log->dropped,
				       .losses.old_stalls = log->dropped };

	recording_set(&recording, start_ns, log->unix_start_ns + log->from_ns);
	recording_set(&recording, duration_ns, log->now_ns - log->from_ns);
	recording_set(&recording, filters.threshold_ns, log->threshold_ns);
	return recording;
}

struct profile *stall_log_profile(const struct stall_log *log, bool whole_stacks)
{
	struct profile *profile = profile_new();
	struct details *details = &profile->sides[AFTER].details;
	CLEANUP(classifier_free) struct classifier classifier = { .profile = log->stacks };
	struct copying copying = { log->stacks, profile, "" };
	struct recording recording = stall_log_recording(log);
	AUTO_HASHMAP struct hashmap detail_of = {};
	struct error cannot_overflow;

	details_add_recording(details, recording);
	list_for_each(stall, &log->stalls) {
		uint64_t key = key_pair(stall->node, stall->reason),
			 weight = scale_rounded(stall->ns, 1, NS_PER_US);
		if (!hashmap_get(&detail_of, key)) {
			uint32_t node =
				whole_stacks ? copy_stack(&copying, stall->node)
					     : copy_outline(profile, log, &classifier, stall->node);
			details_add_stack(details, recording.id,
					  (struct stack_detail){ .node = node,
								 .reason = stall->reason,
								 .kind = KIND_UNDECIDED });
			hashmap_set(&detail_of, key, details->stacks.count);
		}
		struct stack_detail *detail = &details->stacks.at[hashmap_get(&detail_of, key) - 1];
		detail->weight += weight;
		detail->stats.count += stall->count;
		detail->stats.longest_ns = MAX(detail->stats.longest_ns, stall->longest_ns);
		stats_add_bin(&detail->stats,
			      (struct length_bin){ stall->ns / stall->count, stall->count });
		stats_add_thread(&detail->stats, stall->tid);
		profile_add(profile, AFTER, detail->node, (struct decimal){ weight },
			    &cannot_overflow);
	}
	hashmap_free(&copying.node_of);
	free(copying.path.at);
	profile_link_details(profile);
	return profile;
}

const char *stall_kind_name(enum reason reason)
{
	return reason == REASON_RUNNING ? "computing" : reason_name(reason);
}
