#include "collect/backends/bpf/btf_subset.h"

#include "core/util/names.h"

/* The kernel's types to copy, in the order of their new ids. */
struct selection {
	LIST(uint32_t) old_ids;
	struct hashmap new_id_of;
};

static void selection_free(struct selection *selection)
{
	free(selection->old_ids.at);
	hashmap_free(&selection->new_id_of);
}

/* Returns the type's id in the subset. Void is 0 in both. */
static uint32_t select_type(struct selection *selection, uint32_t old_id)
{
	if (old_id && !hashmap_get(&selection->new_id_of, old_id)) {
		list_add(&selection->old_ids, old_id);
		hashmap_set(&selection->new_id_of, old_id, selection->old_ids.count);
	}
	return old_id ? hashmap_get(&selection->new_id_of, old_id) : 0;
}

/* The name that CO-RE matches, without a flavour such as ___before_6_1. Empty if it has none. */
static struct slice matched_name(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	if (!btf_is_composite(type) && !btf_is_any_enum(type) && !btf_is_typedef(type))
		return (struct slice){};

	const char *name = btf__name_by_offset(btf, type->name_off);
	const char *flavour = strstr(name, "___");

	return flavour ? slice_between(name, flavour) : slice_of(name);
}

static void select_namesakes(struct selection *selection, const struct btf *kernel,
			     const struct btf *ours)
{
	CLEANUP(names_free) struct names wanted = {};
	uint32_t our_count = btf__type_cnt(ours), kernel_count = btf__type_cnt(kernel);

	for (uint32_t id = 1; id < our_count; id++) {
		struct slice name = matched_name(ours, id);

		if (name.length)
			names_add(&wanted, name);
	}
	for (uint32_t id = 1; id < kernel_count; id++) {
		struct slice name = matched_name(kernel, id);

		if (name.length && names_find(&wanted, name))
			select_type(selection, id);
	}
}

/* Gives a copied type the new ids of what it holds, and selects those types too. */
static void select_parts(struct selection *selection, struct btf_type *copy)
{
	if (btf_is_composite(copy)) {
		struct btf_member *members = btf_members(copy);

		for (int i = 0; i < btf_vlen(copy); i++)
			members[i].type = select_type(selection, members[i].type);
	} else if (btf_is_array(copy)) {
		struct btf_array *array = btf_array(copy);

		array->type = select_type(selection, array->type);
		array->index_type = select_type(selection, array->index_type);
	} else if (btf_is_typedef(copy) || btf_is_mod(copy)) {
		copy->type = select_type(selection, copy->type);
	} else if (btf_is_ptr(copy)) {
		copy->type = 0;
	} else if (btf_is_func_proto(copy)) {
		copy->type = 0;
		for (int i = 0; i < btf_vlen(copy); i++)
			btf_params(copy)[i].type = 0;
	}
}

struct btf *btf_subset(const struct btf *kernel, const struct btf *ours)
{
	CLEANUP(selection_free) struct selection selection = {};
	struct btf *subset = btf__new_empty();

	if (!subset)
		return NULL;
	select_namesakes(&selection, kernel, ours);
	for (size_t i = 0; i < selection.old_ids.count; i++) {
		int id = btf__add_type(subset, kernel,
				       btf__type_by_id(kernel, selection.old_ids.at[i]));

		if (id < 0) {
			btf__free(subset);
			return NULL;
		}
		select_parts(&selection, (struct btf_type *)btf__type_by_id(subset, id));
	}
	return subset;
}
