#include "core/analysis/account/single_requests.h"

#include "core/analysis/judge/call_site.h"

struct describing {
	const struct waits *waits;
	struct classifier classifier;
	struct hashmap wait_of_key;
	struct path path;
	struct path shared; /* the frames that all of a request's stacks begin with */
};

void single_requests_free(struct single_requests *requests)
{
	list_for_each(request, requests)
		free(request->waits.at);
	free(requests->at);
}

static void index_waits(struct describing *describing)
{
	const struct waits *waits = describing->waits;

	list_for_each(wait, &waits->list) {
		for (size_t i = 0; wait->kind != KIND_WOKEN && i < wait->detail_count; i++) {
			const struct stack_detail *detail = &wait_details(waits, wait)[i];

			/* One stack can be idle at one time, and hold a request up at another. */
			if (wait->kind == KIND_STALL ||
			    !hashmap_get(&describing->wait_of_key, detail->recorded_key))
				hashmap_set(&describing->wait_of_key, detail->recorded_key,
					    wait - waits->list.at + 1);
		}
	}
}

/* `end` is past the last frame of the program's own. */
static void keep_shared_frames(struct describing *describing, size_t end)
{
	struct path *shared = &describing->shared;
	size_t same = 0;

	if (!shared->count) {
		for (size_t i = 0; i < end; i++)
			list_add(shared, describing->path.at[i]);
		return;
	}
	while (same < MIN(shared->count, end) && shared->at[same] == describing->path.at[same])
		same++;
	shared->count = MAX(same, 1);
}

/* The program's first function under a server's handler, or else the last that all waits share. */
static uint32_t find_handler(struct describing *describing)
{
	bool is_in_handler = false;
	uint32_t handler = 0;

	for (size_t i = 1; i < describing->shared.count; i++) {
		struct traits traits =
			classifier_traits(&describing->classifier, describing->shared.at[i]);

		if (!traits.library && !traits.unnamed) {
			handler = describing->shared.at[i];
			if (is_in_handler)
				break;
		}
		is_in_handler |= (traits.tags & TAG_HANDLER) != 0;
	}
	return handler;
}

static void add_wait(struct describing *describing, struct single_request *request,
		     const struct classified_stack *wait, const struct kept_wait *kept)
{
	struct profile *profile = describing->waits->profile;
	struct single_wait single = { wait->reason, wait_evidence(describing->waits, wait),
				      .ns = kept->ns, kept->start_ns, wait->node };

	/* Where a thread happens to be preempted says little. */
	if (!reason_is_cpu_wait(wait->reason)) {
		tree_get_path(&profile->tree, wait->node, &describing->path);

		struct call_site site =
			call_site_of(profile, &describing->classifier, &describing->path);

		single.function = site.function ? describing->path.at[site.function] : 0;
		single.callee = site.callee;
		keep_shared_frames(describing, site.function + 1);
	}
	list_for_each(known, &request->waits) {
		if (known->reason == single.reason && known->function == single.function &&
		    known->callee == single.callee) {
			known->ns = add_saturated(known->ns, kept->ns);
			known->start_ns = MIN(known->start_ns, kept->start_ns);
			return;
		}
	}
	list_add(&request->waits, single);
}

static int longest_first(const void *left, const void *right)
{
	return COMPARE(((const struct single_wait *)right)->ns,
		       ((const struct single_wait *)left)->ns);
}

void list_single_requests(struct single_requests *requests_ret, const struct waits *waits)
{
	const struct details *details = &waits->profile->sides[AFTER].details;
	struct describing describing = { waits, { .profile = waits->profile } };

	*requests_ret = (struct single_requests){};
	if (!details->kept_requests.count || waits->profile->is_comparison || waits->is_narrowed ||
	    details_sum(details, range.to_ns))
		return;
	index_waits(&describing);
	list_for_each(kept, &details->kept_requests) {
		struct single_request request = { kept };

		describing.shared.count = 0;
		list_for_each(wait, &kept->waits) {
			uint32_t number = hashmap_get(&describing.wait_of_key, wait->key);

			if (number)
				add_wait(&describing, &request, &waits->list.at[number - 1], wait);
		}
		request.handler = find_handler(&describing);
		list_sort(&request.waits, longest_first);
		list_add(requests_ret, request);
	}
	classifier_free(&describing.classifier);
	hashmap_free(&describing.wait_of_key);
	free(describing.path.at);
	free(describing.shared.at);
}
