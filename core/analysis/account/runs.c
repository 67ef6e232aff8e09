#include "core/analysis/account/runs.h"

#define PLAIN_RUN_PREFIX "file:"

void runs_free(struct runs *runs)
{
	names_free(&runs->ids);
	free(runs->sizes.at);
}

static void add_size(struct runs *runs, const char *id, double size)
{
	uint32_t number = names_add(&runs->ids, slice_of(id));

	if (number > runs->sizes.count)
		list_add(&runs->sizes, 0);
	runs->sizes.at[number - 1] += size;
}

void runs_list(struct runs *runs_ret, const struct details *details, enum basis basis)
{
	*runs_ret = (struct runs){};
	/* A metric's details have no requests, and its runs are weighed by their lengths. */
	if ((basis == BASIS_REQUEST || basis == BASIS_CALL) && details->endpoints.count) {
		list_for_each(endpoint, &details->endpoints_by_recording)
			if (endpoint->role ==
			    (basis == BASIS_CALL ? ENDPOINT_CALLED : ENDPOINT_SERVED))
				add_size(runs_ret, names_text(&details->ids, endpoint->recording),
					 endpoint_exchanges(endpoint));
		return;
	}
	list_for_each(recording, &details->recordings)
		if (recording->duration_ns && recording->id)
			add_size(runs_ret, recording->id,
				 basis == BASIS_SECOND || basis == BASIS_REQUEST ||
						 basis == BASIS_CALL
					 ? (double)recording->duration_ns
					 : (double)MAX(recording->files, 1));
	for (size_t id = 1; id < names_limit(&details->ids); id++)
		if (starts_with(names_text(&details->ids, id), PLAIN_RUN_PREFIX))
			add_size(runs_ret, names_text(&details->ids, id), 1);
}

uint64_t count_runs(const struct details *details)
{
	CLEANUP(runs_free) struct runs runs;
	double count = 0;

	runs_list(&runs, details, BASIS_RUN);
	list_for_each(size, &runs.sizes)
		count += *size;
	return (uint64_t)MIN(MAX(count, 1), 0x1p53);
}

void plain_runs_free(struct plain_runs *runs)
{
	free(runs->weights.at);
}

void plain_runs_note_file(struct plain_runs *runs, struct profile *profile)
{
	struct side *side = &profile->sides[AFTER];
	bool is_plain = side->details.stacks.count == runs->known_details;
	uint64_t factor = power_of_ten(profile->decimals - runs->decimals);
	const struct recording *recording = side->details.recordings.count > runs->known_recordings
						    ? list_last(&side->details.recordings)
						    : NULL;
	AUTO_FREE char *id = recording && recording->duration_ns && recording->id
				     ? copy_string(recording->id)
				     : format_string(PLAIN_RUN_PREFIX "%zu", ++runs->files);

	for (size_t node = 0; node < side->weights.count; node++) {
		if (node == runs->weights.count)
			list_add(&runs->weights, 0);

		uint64_t added = side->weights.at[node] - runs->weights.at[node] * factor;

		if (is_plain && added)
			details_add_stack(&side->details, id,
					  (struct stack_detail){ .node = node,
								 .weight = added,
								 .reason = REASON_COUNT,
								 .kind = KIND_UNDECIDED });
		runs->weights.at[node] = side->weights.at[node];
	}
	runs->decimals = profile->decimals;
	runs->known_details = side->details.stacks.count;
	runs->known_recordings = side->details.recordings.count;
}

/* Only all files together tell whether the stacks are waits, and so have reasons. */
void plain_runs_finish(struct profile *profile)
{
	CLEANUP(classifier_free) struct classifier classifier = { .profile = profile };
	AUTO_FREE struct path path = {};
	bool are_waits = profile_is_off_cpu(profile);

	list_for_each(detail, &profile->sides[AFTER].details.stacks) {
		if (detail->reason != REASON_COUNT)
			continue;
		tree_get_path(&profile->tree, detail->node, &path);
		detail->reason =
			are_waits ? classify_stack(&classifier, &path).reason : REASON_OTHER;
	}
}

bool all_runs_ended_by_exit(const struct details *details)
{
	return !strcmp(details_common(details, ended_by) ?: "", "exit");
}
