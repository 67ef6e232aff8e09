#include "collect/backends/bpf/btf_subset.h"
#include "tests/unit/unit.h"

static struct btf *make_kernel(void)
{
	struct btf *btf = btf__new_empty();
	int integer = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	int unused = btf__add_struct(btf, "unused", 4);

	btf__add_field(btf, "member", integer, 0, 0);

	int pointer = btf__add_ptr(btf, unused);
	int array = btf__add_array(btf, integer, btf__add_typedef(btf, "id_t", integer), 3);
	int nameless = btf__add_union(btf, NULL, 12);

	btf__add_field(btf, "ids", array, 0, 0);

	int constant = btf__add_const(btf, nameless);

	btf__add_struct(btf, "task", 32);
	btf__add_field(btf, "next", pointer, 0, 0);
	btf__add_field(btf, "flag", integer, 67, 1);
	btf__add_field(btf, NULL, constant, 96, 0);
	btf__add_enum(btf, "state", 4);
	btf__add_enum_value(btf, "ASLEEP", 7);
	btf__add_struct(btf, "task", 48);
	return btf;
}

static struct btf *make_subset(void)
{
	struct btf *kernel = make_kernel(), *ours = btf__new_empty();

	btf__add_struct(ours, "task___before_6_1", 0);
	btf__add_enum(ours, "state", 4);
	btf__add_struct(ours, "only_ours", 0);

	struct btf *subset = btf_subset(kernel, ours);

	btf__free(kernel);
	btf__free(ours);
	ck_assert_ptr_nonnull(subset);
	return subset;
}

static const struct btf_type *named(const struct btf *btf, const char *name)
{
	int id = btf__find_by_name(btf, name);

	ck_assert_int_gt(id, 0);
	return btf__type_by_id(btf, id);
}

START_TEST(a_struct_keeps_its_layout_and_all_that_it_holds)
{
	struct btf *subset = make_subset();
	const struct btf_type *task = named(subset, "task");

	ck_assert_uint_eq(task->size, 32);
	ck_assert_uint_eq(btf_member_bit_offset(task, 1), 67);
	ck_assert_uint_eq(btf_member_bitfield_size(task, 1), 1);
	ck_assert_uint_eq(btf_member_bit_offset(task, 2), 96);
	ck_assert(btf_is_ptr(btf__type_by_id(subset, btf_members(task)[0].type)));

	const struct btf_type *nameless =
		btf__type_by_id(subset, btf__resolve_type(subset, btf_members(task)[2].type));

	ck_assert_str_eq(btf__name_by_offset(subset, btf_members(nameless)->name_off), "ids");
	ck_assert_int_eq(btf__resolve_size(subset, btf_members(nameless)->type), 12);
	ck_assert_int_eq(btf_enum(named(subset, "state"))->val, 7);
	btf__free(subset);
}

START_TEST(every_namesake_is_kept_and_nothing_behind_a_pointer)
{
	struct btf *subset = make_subset();
	int tasks = 0;

	for (uint32_t id = 1; id < btf__type_cnt(subset); id++)
		tasks += !strcmp(btf__name_by_offset(subset, btf__type_by_id(subset, id)->name_off),
				 "task");
	ck_assert_int_eq(tasks, 2);
	ck_assert_int_lt(btf__find_by_name(subset, "unused"), 0);
	ck_assert_int_lt(btf__find_by_name(subset, "only_ours"), 0);
	btf__free(subset);
}

UNIT_SUITE("btf_subset", a_struct_keeps_its_layout_and_all_that_it_holds,
	   every_namesake_is_kept_and_nothing_behind_a_pointer)
