#include "core/profile/mask.h"

#include "core/profile/mask_frames.h"
#include "core/util/secrets.h"

#define UNIX_PEER "a Unix socket of "

struct masking {
	const struct profile *profile;
	const struct lines *homes;
	struct names threads;
	bool has_titles; /* other programs go by the names that they gave themselves */
};

static void replace(char **string, char *owned)
{
	free(*string);
	*string = owned;
}

/* A title mostly begins with its program, as in "sshd: alice@pts/0". */
static void cut_title(char *title)
{
	size_t length = strcspn(title, " ");

	if (title[length] && length && title[length - 1] == ':')
		length--;
	if (length)
		title[length] = '\0';
}

static char *mask_peer(const struct masking *masking, const char *peer)
{
	bool is_socket_name = peer[0] == '@' || strchr(peer, '/') || !strpbrk(peer, " :");

	if (is_socket_name)
		return mask_path(peer, masking->homes);

	char *masked = copy_string(peer);

	if (masking->has_titles && starts_with(masked, UNIX_PEER))
		cut_title(masked + strlen(UNIX_PEER));
	return masked;
}

static char *mask_preemptor(const struct masking *masking, const char *name)
{
	char *masked = copy_string(name);
	bool is_target = names_find(&masking->threads, slice_of(name)) ||
			 names_find(&masking->profile->names, slice_of(name));

	if (masking->has_titles && !is_target)
		cut_title(masked);
	return masked;
}

static char *mask_cause(const struct masking *masking, const struct cause *cause)
{
	switch (cause->kind) {
	case CAUSE_FILE:
	case CAUSE_SOURCE:
		return mask_path(cause->name, masking->homes);
	case CAUSE_PEER:
		return mask_peer(masking, cause->name);
	case CAUSE_PREEMPTOR:
		return mask_preemptor(masking, cause->name);
	case CAUSE_OWNER:
	case CAUSE_WAKER:
		return mask_homes_in(cause->name, masking->homes);
	default:
		return copy_string(cause->name);
	}
}

static void mask_causes(const struct masking *masking, struct causes *causes)
{
	struct causes masked = {};

	list_for_each(cause, causes) {
		replace(&cause->name, mask_cause(masking, cause));
		causes_add_copy(&masked, cause);
	}
	causes_free(causes);
	*causes = masked;
}

static void mask_endpoints(const struct masking *masking, struct details *details)
{
	CLEANUP(endpoints_free) struct endpoints endpoints = details_take_endpoints(details);

	list_for_each(endpoint, &endpoints) {
		replace(&endpoint->name, mask_peer(masking, endpoint->name));
		details_add_endpoint(details, names_text(&details->ids, endpoint->recording),
				     *endpoint);
	}
}

static void mask_recording(struct recording *recording, const struct lines *homes)
{
	if (recording->target)
		replace(&recording->target, mask_paths_in(recording->target, homes));
	list_for_each(file, &recording->unnamed)
		replace(&file->path, mask_path(file->path, homes));
	list_for_each(warning, &recording->warnings)
		replace(warning, mask_paths_in(*warning, homes));
}

static void mask_source_files(struct frame_infos *infos, const struct lines *homes)
{
	AUTO_FREE uint32_t *masked_of = allocate(names_limit(&infos->strings), sizeof(*masked_of));

	list_for_each(stored, &infos->list) {
		if (stored->file && !masked_of[stored->file]) {
			AUTO_FREE char *masked =
				mask_path(names_text(&infos->strings, stored->file), homes);

			masked_of[stored->file] = names_add(&infos->strings, slice_of(masked));
		}
		stored->file = masked_of[stored->file];
	}
}

static void mask_details(const struct profile *profile, struct details *details,
			 const struct lines *homes)
{
	struct masking masking = { profile, homes };

	list_for_each(thread, &details->threads)
		if (thread->name)
			names_add(&masking.threads, slice_of(thread->name));
	list_for_each(recording, &details->recordings) {
		masking.has_titles |= recording->version && !strcmp(recording->version, "0.1.0");
		mask_recording(recording, homes);
	}
	list_for_each(detail, &details->stacks)
		mask_causes(&masking, &detail->stats.causes);
	mask_endpoints(&masking, details);
	mask_source_files(&details->frames, homes);
	names_free(&masking.threads);
}

void profile_mask(struct profile *profile, const struct lines *homes)
{
	profile_mask_frames(profile, homes);
	for (enum side_index side = 0; side < SIDE_COUNT; side++)
		mask_details(profile, &profile->sides[side].details, homes);
	list_for_each(metric, &profile->metrics)
		profile_mask(*metric, homes);
}
