#include "collect/runtimes/rust/types.h"

#include <dwarf.h>

enum {
	MAX_SCOPE_DEPTH = 64,
	MAX_MEMBERS = 4096,
};

/* A module, a function or a type that has others inside. Scope 0 is a unit itself. */
struct rust_scope {
	const char *name;
	uint32_t parent;
};

void rust_types_free(struct rust_types *types)
{
	list_for_each(type, &types->types) {
		free((*type)->members.at);
		free(*type);
	}
	free(types->types.at);
	hashmap_free(&types->type_of_offset);
	names_free(&types->paths);
	hashmap_free(&types->indexed_units);
	free(types->scopes.at);
	hashmap_free(&types->scope_of_entry);
	free(types->entries.at);
	hashmap_free(&types->function_of_address);
	hashmap_free(&types->cell_of_name);
	dwarf_end(types->dwarf);
}

#define for_each_child(child, parent)                                        \
	for (bool has_##child = !dwarf_child(parent, &(child)); has_##child; \
	     has_##child = !dwarf_siblingof(&(child), &(child)))

static const char *name_of(Dwarf_Die *entry)
{
	const char *name = dwarf_diename(entry);

	return name ? name : "";
}

static uint64_t number_of(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) ? 0 : number;
}

static uint64_t referred_to(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Die target;

	return dwarf_formref_die(dwarf_attr_integrate(entry, name, &attribute), &target)
		       ? dwarf_dieoffset(&target)
		       : 0;
}

static void remember(struct rust_types *types, struct hashmap *index, uint64_t key,
		     Dwarf_Die *entry)
{
	list_add(&types->entries, dwarf_dieoffset(entry));
	hashmap_set(index, key, types->entries.count);
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_SCOPE_DEPTH bounds it.
static void index_scope(struct rust_types *types, Dwarf_Die *parent, uint32_t scope, int depth)
{
	Dwarf_Addr address;
	Dwarf_Die entry;

	for_each_child(entry, parent)
	{
		int tag = dwarf_tag(&entry);

		if (tag == DW_TAG_subprogram && !dwarf_lowpc(&entry, &address))
			remember(types, &types->function_of_address, address, &entry);
		if (tag == DW_TAG_structure_type && scope)
			hashmap_set(&types->scope_of_entry, dwarf_dieoffset(&entry), scope);
		if (tag == DW_TAG_structure_type && starts_with(name_of(&entry), "Cell<") &&
		    dwarf_hasattr(&entry, DW_AT_byte_size))
			remember(types, &types->cell_of_name,
				 hash_string(0, name_of(&entry) + strlen("Cell")), &entry);
		if ((tag == DW_TAG_namespace || tag == DW_TAG_structure_type) &&
		    depth < MAX_SCOPE_DEPTH && dwarf_haschildren(&entry) > 0) {
			list_add(&types->scopes, (struct rust_scope){ name_of(&entry), scope });
			index_scope(types, &entry, types->scopes.count, depth + 1);
		}
	}
}

/* DWARF leads from a scope to what is in it, and not back. */
static void index_unit(struct rust_types *types, Dwarf_Die *unit)
{
	if (hashmap_get(&types->indexed_units, dwarf_dieoffset(unit)))
		return;
	hashmap_set(&types->indexed_units, dwarf_dieoffset(unit), true);
	index_scope(types, unit, 0, 0);
}

/* The compiler numbers `impl` blocks and the like, and those numbers change between builds. */
static void add_component(struct text *path, const char *name)
{
	if (*name == '{' && !starts_with(name, "{async_block_env"))
		return;
	text_add_string(path, path->length ? "::" : "");
	if (*name == '{')
		text_add_string(path, "{{closure}}");
	else
		text_add(path, name, strcspn(name, "<"));
}

static const char *path_of(struct rust_types *types, Dwarf_Die *entry)
{
	AUTO_FREE LIST(const char *) names = {};
	AUTO_TEXT struct text path = {};
	Dwarf_Die unit;

	if (dwarf_diecu(entry, &unit, NULL, NULL))
		index_unit(types, &unit);
	list_add(&names, name_of(entry));
	for (uint32_t scope = hashmap_get(&types->scope_of_entry, dwarf_dieoffset(entry)); scope;
	     scope = types->scopes.at[scope - 1].parent)
		list_add(&names, types->scopes.at[scope - 1].name);
	while (names.count)
		add_component(&path, names.at[--names.count]);
	return names_text(&types->paths, names_add(&types->paths, slice_of(text_string(&path))));
}

static struct rust_member member_of(Dwarf_Die *entry)
{
	return (struct rust_member){ name_of(entry), referred_to(entry, DW_AT_type),
				     number_of(entry, DW_AT_data_member_location) };
}

static void add_variant(struct rust_type *type, Dwarf_Die *variant)
{
	Dwarf_Die entry;

	if (dwarf_child(variant, &entry))
		return;

	struct rust_member member = member_of(&entry);

	member.value = number_of(variant, DW_AT_discr_value);
	member.has_value = dwarf_hasattr(variant, DW_AT_discr_value);
	member.line = number_of(&entry, DW_AT_decl_line);
	member.file = member.line ? dwarf_decl_file(&entry) : NULL;
	list_add(&type->members, member);
}

static void read_variants(struct rust_types *types, struct rust_type *type, Dwarf_Die *part)
{
	Dwarf_Die entry, tag_type;

	type->kind = RUST_ENUM;
	type->members.count = 0;
	for_each_child(entry, part)
	{
		if (dwarf_tag(&entry) == DW_TAG_variant && type->members.count < MAX_MEMBERS)
			add_variant(type, &entry);
		if (dwarf_tag(&entry) == DW_TAG_member &&
		    dwarf_offdie(types->dwarf, referred_to(&entry, DW_AT_type), &tag_type)) {
			type->tag_offset = number_of(&entry, DW_AT_data_member_location);
			type->tag_size =
				MIN(number_of(&tag_type, DW_AT_byte_size), sizeof(uint64_t));
		}
	}
}

static void read_type(struct rust_types *types, struct rust_type *type, Dwarf_Die *own)
{
	Dwarf_Die entry;

	type->name = name_of(own);
	type->size = number_of(own, DW_AT_byte_size);
	if (dwarf_tag(own) == DW_TAG_pointer_type) {
		type->kind = RUST_POINTER;
		type->target = referred_to(own, DW_AT_type);
	}
	if (dwarf_tag(own) != DW_TAG_structure_type)
		return;
	type->kind = RUST_STRUCT;
	type->path = path_of(types, own);
	for_each_child(entry, own)
	{
		if (dwarf_tag(&entry) == DW_TAG_variant_part) {
			read_variants(types, type, &entry);
			return;
		}
		if (dwarf_tag(&entry) == DW_TAG_member && type->members.count < MAX_MEMBERS)
			list_add(&type->members, member_of(&entry));
	}
}

struct rust_type *rust_type(struct rust_types *types, uint64_t offset)
{
	uint32_t number = hashmap_get(&types->type_of_offset, offset);
	Dwarf_Die entry;

	if (number)
		return types->types.at[number - 1];

	struct rust_type *type = allocate(1, sizeof(*type));

	type->name = type->path = "";
	if (offset && dwarf_offdie(types->dwarf, offset, &entry))
		read_type(types, type, &entry);
	list_add(&types->types, type);
	hashmap_set(&types->type_of_offset, offset, types->types.count);
	return type;
}

const struct rust_member *rust_member(const struct rust_type *type, const char *name)
{
	list_for_each(member, &type->members)
		if (!strcmp(member->name, name))
			return member;
	return NULL;
}

static bool find_function(struct rust_types *types, uint64_t address, Dwarf_Die *function_ret)
{
	Dwarf_Die unit;

	if (!hashmap_get(&types->function_of_address, address) &&
	    dwarf_addrdie(types->dwarf, address, &unit))
		index_unit(types, &unit);

	uint32_t number = hashmap_get(&types->function_of_address, address);

	return number && dwarf_offdie(types->dwarf, types->entries.at[number - 1], function_ret);
}

uint64_t rust_first_parameter(struct rust_types *types, uint64_t address)
{
	Dwarf_Die function, entry;

	if (!find_function(types, address, &function))
		return 0;
	for_each_child(entry,
		       &function) if (dwarf_tag(&entry) ==
				      DW_TAG_formal_parameter) return referred_to(&entry,
										  DW_AT_type);
	return 0;
}

uint64_t rust_cell_of_function(struct rust_types *types, uint64_t address)
{
	Dwarf_Die function;

	if (!find_function(types, address, &function) || !starts_with(name_of(&function), "poll<"))
		return 0;

	uint32_t number = hashmap_get(&types->cell_of_name,
				      hash_string(0, name_of(&function) + strlen("poll")));

	return number ? types->entries.at[number - 1] : 0;
}

bool rust_index_next_unit(struct rust_types *types)
{
	Dwarf_Off next;
	size_t header_size;
	Dwarf_Die unit;

	if (dwarf_nextcu(types->dwarf, types->next_unit, &next, &header_size, NULL, NULL, NULL))
		return false;
	if (dwarf_offdie(types->dwarf, types->next_unit + header_size, &unit))
		index_unit(types, &unit);
	types->next_unit = next;
	return true;
}
