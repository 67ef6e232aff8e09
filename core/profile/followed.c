#include "core/profile/followed.h"

#include "core/profile/metrics.h"

struct copying {
	const struct profile *from;
	enum side_index side;
	struct profile *to;
	uint32_t *nodes; /* in `to`, where they have been made */
};

static void copying_free(struct copying *copying)
{
	free(copying->nodes);
}

static struct copying begin_copying(const struct profile *from, enum side_index side,
				    struct profile *to)
{
	return (struct copying){ from, side, to,
				 allocate(from->tree.nodes.count, sizeof(uint32_t)) };
}

static uint32_t copy_node(struct copying *copying, uint32_t node)
{
	AUTO_FREE struct path missing = {};

	for (uint32_t at = node; at && !copying->nodes[at];
	     at = tree_parent(&copying->from->tree, at))
		list_add(&missing, at);
	while (missing.count) {
		uint32_t at = missing.at[--missing.count];
		const char *name =
			profile_true_name(copying->from, tree_name(&copying->from->tree, at));

		copying->nodes[at] = profile_child(
			copying->to, copying->nodes[tree_parent(&copying->from->tree, at)],
			slice_of(name));
	}
	return copying->nodes[node];
}

static bool copy_weight(struct copying *copying, uint32_t node, uint64_t weight,
			struct error *error)
{
	return !weight || profile_add(copying->to, AFTER, copy_node(copying, node),
				      (struct decimal){ weight, copying->from->decimals }, error);
}

static void copy_detail(struct copying *copying, const struct stack_detail *detail)
{
	struct stack_detail copy = stack_detail_copy(detail);

	copy.node = copy_node(copying, detail->node);
	copy.weight = scale_rounded(
		copy.weight, power_of_ten(copying->to->decimals - copying->from->decimals), 1);
	details_add_stack(
		&copying->to->sides[AFTER].details,
		names_text(&copying->from->sides[copying->side].details.ids, detail->recording),
		copy);
}

static bool is_followed(const struct services *services, uint32_t id)
{
	const struct service *service = services_find(services, id);

	return service && service->is_followed;
}

/* Copies the stacks of the followed services, or else of the others. */
static bool copy_stacks(const struct profile *from, struct profile *to,
			const struct services *services, bool of_followed, struct error *error)
{
	CLEANUP(copying_free) struct copying copying = begin_copying(from, AFTER, to);

	list_for_each(detail, &from->sides[AFTER].details.stacks) {
		if (is_followed(services, detail->service) != of_followed)
			continue;
		if (!copy_weight(&copying, detail->node, detail->weight, error))
			return false;
		copy_detail(&copying, detail);
	}
	frame_infos_merge(&to->sides[AFTER].details.frames, &from->sides[AFTER].details.frames);
	return true;
}

static void copy_services(const struct details *from, struct details *to, bool of_followed)
{
	list_for_each(service, &from->services)
		if (service->is_followed == of_followed)
			services_add(&to->services, service);
	list_for_each(endpoint, &from->endpoints_by_recording)
		if (is_followed(&from->services, endpoint->service) == of_followed)
			details_add_endpoint(to, names_text(&from->ids, endpoint->recording),
					     *endpoint);
}

static struct profile *followed_metric(struct profile *profile, const char *name,
				       const struct recording *whole)
{
	struct profile *metric = metric_profile(profile, name);
	struct recording recording = { .metric = copy_string(name) };

	recording_copy_field(&recording, whole, id);
	recording_copy_field(&recording, whole, unit);
	recording_copy_field(&recording, whole, start_ns);
	recording_copy_field(&recording, whole, duration_ns);
	recording_copy_field(&recording, whole, evidence);
	details_add_recording(&metric->sides[AFTER].details, recording);
	return metric;
}

static bool has_stacks(const struct profile *metric, const struct services *services,
		       bool of_followed)
{
	list_for_each(detail, &metric->sides[AFTER].details.stacks)
		if (is_followed(services, detail->service) == of_followed)
			return true;
	return false;
}

static bool split_metric(const struct profile *metric, struct profile *to,
			 const struct services *services, struct error *error)
{
	const struct details *details = &metric->sides[AFTER].details;
	AUTO_FREE char *name = format_string(METRIC_FOLLOWED "-%s", metric->metric_name);
	bool has_followed = has_stacks(metric, services, true);

	if (has_followed && !copy_stacks(metric, followed_metric(to, name, details->recordings.at),
					 services, true, error))
		return false;
	if (has_followed && !has_stacks(metric, services, false))
		return true;

	struct profile *own = metric_profile(to, metric->metric_name);

	details_copy_objects(&own->sides[AFTER].details, details);
	return copy_stacks(metric, own, services, false, error);
}

static bool split(const struct profile *whole, struct profile *targets, struct error *error)
{
	const struct details *from = &whole->sides[AFTER].details;
	struct details *to = &targets->sides[AFTER].details;
	struct profile *followed = followed_metric(targets, METRIC_FOLLOWED, from->recordings.at);

	details_copy_objects(to, from);
	services_free(&to->services);

	CLEANUP(endpoints_free) struct endpoints all = details_take_endpoints(to);

	copy_services(from, to, false);
	copy_services(from, &followed->sides[AFTER].details, true);
	if (!copy_stacks(whole, targets, &from->services, false, error) ||
	    !copy_stacks(whole, followed, &from->services, true, error))
		return false;
	list_for_each(metric, &whole->metrics)
		if (!split_metric(*metric, targets, &from->services, error))
			return false;
	profile_link_details(targets);
	return true;
}

bool profile_split_followed(struct profile **profile, struct error *error)
{
	bool has_followed = false;

	list_for_each(service, &(*profile)->sides[AFTER].details.services)
		has_followed |= service->is_followed;
	if (!has_followed)
		return true;

	AUTO_PROFILE struct profile *whole = *profile;

	*profile = profile_new();
	return split(whole, *profile, error);
}

/* Adds a side of `from`, which may be NULL, to the only side of `to`. */
static bool add_side(struct profile *to, const struct profile *from, enum side_index side,
		     const uint64_t *weights)
{
	struct error error;

	if (!from)
		return true;

	CLEANUP(copying_free) struct copying copying = begin_copying(from, side, to);

	for (uint32_t node = 1; node < from->tree.nodes.count; node++)
		if (!copy_weight(&copying, node,
				 weights ? weights[node] : profile_weight(from, side, node),
				 &error))
			return false;
	list_for_each(detail, &from->sides[side].details.stacks)
		copy_detail(&copying, detail);
	return true;
}

static bool join_metric(struct profile *site, const struct profile *profile, enum side_index side,
			const char *name)
{
	AUTO_FREE char *followed_name = format_string(METRIC_FOLLOWED "-%s", name);
	const struct profile *own = metric_find(profile, name),
			     *followed = metric_find(profile, followed_name);

	if (!own && !followed)
		return true;

	struct profile *both = metric_profile(site, name);

	both->decimals = MAX(own ? own->decimals : 0, followed ? followed->decimals : 0);
	details_copy_objects(&both->sides[AFTER].details, &(own ?: followed)->sides[side].details);
	if (own && followed)
		frame_infos_merge(&both->sides[AFTER].details.frames,
				  &followed->sides[side].details.frames);
	return add_side(both, own, side, NULL) && add_side(both, followed, side, NULL);
}

bool profile_has_followed(const struct profile *profile, enum side_index side)
{
	const struct profile *followed = metric_find(profile, METRIC_FOLLOWED);

	return followed && followed->sides[side].details.services.count;
}

struct profile *profile_with_followed(const struct profile *profile, enum side_index side,
				      const uint64_t *weights)
{
	const struct profile *followed = metric_find(profile, METRIC_FOLLOWED);
	struct profile *site = profile_new();
	struct details *details = &site->sides[AFTER].details;

	site->decimals = MAX(profile->decimals, followed ? followed->decimals : 0);
	details_copy_objects(details, &profile->sides[side].details);
	if (followed) {
		copy_services(&followed->sides[side].details, details, true);
		frame_infos_merge(&details->frames, &followed->sides[side].details.frames);
	}
	if (!add_side(site, profile, side, weights) || !add_side(site, followed, side, NULL) ||
	    !join_metric(site, profile, side, METRIC_ON_CPU) ||
	    !join_metric(site, profile, side, METRIC_TASKS)) {
		profile_free(site);
		return NULL;
	}
	profile_link_details(site);
	return site;
}
