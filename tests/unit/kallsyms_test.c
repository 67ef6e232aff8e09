#include "collect/symbols/kallsyms.h"
#include "tests/unit/unit.h"

/* The end of the list is left out: BPF programs come and go there. */
static void compare_names(struct kallsyms *listed, struct kallsyms *opened)
{
	const size_t count = listed->symbols.count;

	for (size_t i = 0; i < count / 2; i += 50) {
		uint64_t address = listed->symbols.at[i].start + 1, start = 0, wanted_start = 0;
		const char *wanted = kallsyms_name(listed, address, &wanted_start);

		if (!wanted)
			continue;
		ck_assert_pstr_eq(kallsyms_name(opened, address, &start), wanted);
		ck_assert_uint_eq(start, wanted_start);
	}
}

/* Without root the kernel answers no lookup, and it mostly hides the addresses in its list. */
START_TEST(the_kernel_names_an_address_as_its_list_does)
{
	CLEANUP(kallsyms_free) struct kallsyms listed = {};
	CLEANUP(kallsyms_free) struct kallsyms opened = {};
	uint64_t start = 0;

	kallsyms_read(&listed, "/proc/kallsyms");
	kallsyms_open(&opened);
	ck_assert_int_eq(kallsyms_has_names(&opened), kallsyms_has_names(&listed));
	compare_names(&listed, &opened);
	ck_assert_ptr_null(kallsyms_name(&opened, UINT64_MAX - 1, &start));
	compare_names(&listed, &opened);
}

UNIT_SUITE("kallsyms", the_kernel_names_an_address_as_its_list_does)
