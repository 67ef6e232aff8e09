#include "collect/runtimes/interpreted.h"

#include "collect/runtimes/jit.h"
#include "core/profile/frame.h"

#define LOOKED_IN_VAIN UINT32_MAX

enum {
	MAX_WARNINGS = 5,
};

void scripts_free(struct scripts *scripts)
{
	names_free(&scripts->names);
	table_free(&scripts->name_of_id);
	table_free(&scripts->python_of_pid);
	free(scripts->pythons.at);
}

const struct python *scripts_find_python(struct scripts *scripts, struct code_map *code,
					 uint32_t pid)
{
	struct interpreted_process process = { pid };
	const char *file = NULL;

	if (!table_get(&scripts->python_of_pid, pid)) {
		enum python_finding finding = python_find(code, pid, &process.python, &file);
		if (finding == PYTHON_FOUND)
			list_add(&scripts->pythons, process);
		if (finding == PYTHON_UNKNOWN)
			scripts->unknown_python = file;
		table_set(&scripts->python_of_pid, pid,
			  finding == PYTHON_FOUND ? scripts->pythons.count : LOOKED_IN_VAIN);
	}
	uint32_t number = table_get(&scripts->python_of_pid, pid);
	return number == LOOKED_IN_VAIN ? NULL : &scripts->pythons.at[number - 1].python;
}

void scripts_forget(struct scripts *scripts, uint32_t pid)
{
	uint32_t number = table_get(&scripts->python_of_pid, pid);

	if (number && number != LOOKED_IN_VAIN) {
		scripts->pythons.at[number - 1] = scripts->pythons.at[--scripts->pythons.count];
		table_set(&scripts->python_of_pid, scripts->pythons.at[number - 1].pid, number);
	}
	table_remove(&scripts->python_of_pid, pid);
}

void scripts_add_python_code(void *context, const struct python_code_record *record)
{
	struct scripts *scripts = context;
	AUTO_TEXT struct text name = {};

	if (python_add_name(&name, record))
		table_set(&scripts->name_of_id, record->id,
			  names_add(&scripts->names, slice_of(name.at)));
}

void scripts_read_frames(struct scripts *scripts, struct code_map *code, struct stack_head *head)
{
	const struct python *python = scripts_find_python(scripts, code, head->pid);
	if (python)
		python_read_frames(python, head, scripts_add_python_code, scripts);
}

void scripts_name_tags(struct scripts *scripts, const struct code_map *code,
		       struct stack_record *stack)
{
	struct stack_head *head = &stack->head;

	for (size_t frame = 0, tag = 0;
	     !head->is_python && frame < head->user_count && tag < head->script_count; frame++) {
		const struct location *location = &code->locations.at[stack->user[frame]];
		const struct generated_code *generated = location->module->generated;
		AUTO_TEXT struct text name = {};
		if (!location->rule.tag_offset)
			continue;

		uint64_t word = head->script[tag],
			 id = hash_mix((uintptr_t)generated, word) & ~(SCRIPT_ENTRY | SCRIPT_CUT);
		head->script[tag++] = id;
		if (!table_get(&scripts->name_of_id, id) &&
		    generated->runtime->add_tag_name(&name, generated, word)) {
			text_add_string(&name, SUFFIX_GENERATED);
			table_set(&scripts->name_of_id, id,
				  names_add(&scripts->names, slice_of(name.at)));
		}
	}
}

const char *scripts_name(const struct scripts *scripts, uint64_t id)
{
	uint32_t name = table_get(&scripts->name_of_id, id & ~SCRIPT_ENTRY);
	return name ? names_text(&scripts->names, name) : NULL;
}

void runtimes_find_maps(const struct code_map *code, bool ask, const struct listener *listener)
{
	struct error error;

	list_for_each(module, &code->modules) {
		struct generated_code *generated = (*module)->generated;
		if (!generated)
			continue;
		if (ask && generated->runtime && generated->runtime->ask_for_map &&
		    !generated->runtime->ask_for_map(generated, &error))
			note(listener, NOTE_WARNING, "%s process %u: %s", generated->runtime->name,
			     generated->pid, error.text);
		generated_code_find_map(generated);
	}
}

void runtimes_warn(const struct scripts *scripts, const struct code_map *code,
		   const struct listener *listener)
{
	size_t warned = 0;

	if (scripts->unknown_python)
		note(listener, NOTE_WARNING,
		     "%s is a Python whose frames we cannot read, so its stacks are native only; CPython 3.10 to 3.14 with the GIL has them",
		     scripts->unknown_python);
	list_for_each(module, &code->modules) {
		const struct generated_code *generated = (*module)->generated;
		if (!generated)
			continue;
		if (generated->warning && warned++ < MAX_WARNINGS)
			note(listener, NOTE_WARNING, "%s process %u: %s", generated->runtime->name,
			     generated->pid, generated->warning);
		if (generated->complaint && warned++ < MAX_WARNINGS)
			note(listener, NOTE_WARNING, "%s", generated->complaint);
		else if (generated->lacks_names && !generated->functions.list.count &&
			 generated->runtime && generated->runtime->map_advice &&
			 warned++ < MAX_WARNINGS)
			note(listener, NOTE_WARNING,
			     "%s process %u: its compiled code has no names; %s",
			     generated->runtime->name, generated->pid,
			     generated->runtime->map_advice);
	}
}
