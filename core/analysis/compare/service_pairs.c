#include "core/analysis/compare/service_pairs.h"

static const struct services *services_of(const struct profile *profile, enum side_index side)
{
	return &profile->sides[side].details.services;
}

static bool is_paired(const struct profile *profile, const struct service *service)
{
	return services_find(services_of(profile, BEFORE), service->id) &&
	       services_find(services_of(profile, AFTER), service->id);
}

static uint32_t mapped(const struct hashmap *new_id_of, uint32_t id)
{
	return new_id_of ? hashmap_get(new_id_of, id) ?: id : 0;
}

static void renumber_stacks(struct details *details, const struct hashmap *new_id_of)
{
	list_for_each(stack, &details->stacks)
		stack->service = mapped(new_id_of, stack->service);
}

/* Without a map, the services are forgotten. */
static void renumber(struct profile *profile, enum side_index side, const struct hashmap *new_id_of)
{
	struct details *details = &profile->sides[side].details;
	CLEANUP(endpoints_free) struct endpoints endpoints = details_take_endpoints(details);
	CLEANUP(services_free) struct services services = details->services;

	renumber_stacks(details, new_id_of);
	list_for_each(metric, &profile->metrics)
		renumber_stacks(&(*metric)->sides[side].details, new_id_of);
	list_for_each(endpoint, &endpoints) {
		AUTO_FREE char *id = copy_string(names_text(&details->ids, endpoint->recording));

		endpoint->service = mapped(new_id_of, endpoint->service);
		endpoint->callee = mapped(new_id_of, endpoint->callee);
		details_add_endpoint(details, id, *endpoint);
	}
	details->services = (struct services){};
	list_for_each(service, &services) {
		service->id = mapped(new_id_of, service->id);
		if (service->id)
			services_add(&details->services, service);
	}
}

static void renumber_both(struct profile *profile, const struct hashmap *new_id_of)
{
	renumber(profile, BEFORE, new_id_of);
	renumber(profile, AFTER, new_id_of);
}

/* Those of one program that only one side has become one, if both sides have some. */
static void pair_by_program(struct profile *profile)
{
	AUTO_HASHMAP struct hashmap first_of_program = {}, id_of_pair = {}, new_id_of = {};

	list_for_each(service, services_of(profile, BEFORE))
		if (!service->is_job && !is_paired(profile, service))
			hashmap_set(&first_of_program, hash_string(FNV_START, service->program),
				    service->id);
	for (enum side_index side = AFTER; side < SIDE_COUNT; side++) {
		list_for_each(service, services_of(profile, side)) {
			uint64_t program = hash_string(FNV_START, service->program);
			uint32_t id = hashmap_get(side == AFTER ? &first_of_program : &id_of_pair,
						  program);

			if (!id || service->is_job || is_paired(profile, service))
				continue;
			hashmap_set(&id_of_pair, program, id);
			hashmap_set(&new_id_of, service->id, id);
		}
	}
	if (new_id_of.count)
		renumber_both(profile, &new_id_of);
}

/* Its id, or 0 if there are none or several. */
static uint32_t only_unpaired(const struct profile *profile, enum side_index side)
{
	uint32_t id = 0;
	size_t count = 0;

	list_for_each(service, services_of(profile, side)) {
		if (!is_paired(profile, service) && !service->is_job) {
			id = service->id;
			count++;
		}
	}
	return count == 1 ? id : 0;
}

void pair_services(struct profile *comparison)
{
	AUTO_HASHMAP struct hashmap new_id_of = {};

	/* A file of an earlier release has all its ports as one service. */
	if (!services_of(comparison, BEFORE)->count != !services_of(comparison, AFTER)->count) {
		renumber_both(comparison, NULL);
		return;
	}
	pair_by_program(comparison);

	/* The two builds of a program often have different names. */
	uint32_t old = only_unpaired(comparison, BEFORE), fresh = only_unpaired(comparison, AFTER);

	if (!old || !fresh)
		return;
	hashmap_set(&new_id_of, fresh, old);
	renumber_both(comparison, &new_id_of);
}
