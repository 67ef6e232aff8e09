#include "collect/runtimes/interpreted.h"

#include "collect/runtimes/jit.h"
#include "core/profile/frame.h"

#define LOOKED_IN_VAIN UINT32_MAX

enum {
	MAX_WARNINGS = 5,
};

void interpreted_frames_free(struct interpreted_frames *interpreted_frames)
{
	names_free(&interpreted_frames->names);
	hashmap_free(&interpreted_frames->name_of_id);
	hashmap_free(&interpreted_frames->python_of_pid);
	free(interpreted_frames->pythons.at);
}

const struct python *interpreted_frames_find_python(struct interpreted_frames *interpreted_frames,
						    struct code_map *code, uint32_t pid)
{
	struct interpreted_process process = { pid };
	const char *file = NULL;

	if (!hashmap_get(&interpreted_frames->python_of_pid, pid)) {
		enum python_finding finding = python_find(code, pid, &process.python, &file);
		if (finding == PYTHON_FOUND)
			list_add(&interpreted_frames->pythons, process);
		if (finding == PYTHON_UNKNOWN)
			interpreted_frames->unknown_python = file;
		hashmap_set(&interpreted_frames->python_of_pid, pid,
			    finding == PYTHON_FOUND ? interpreted_frames->pythons.count
						    : LOOKED_IN_VAIN);
	}
	uint32_t number = hashmap_get(&interpreted_frames->python_of_pid, pid);
	return number == LOOKED_IN_VAIN ? NULL : &interpreted_frames->pythons.at[number - 1].python;
}

void interpreted_frames_forget(struct interpreted_frames *interpreted_frames, uint32_t pid)
{
	uint32_t number = hashmap_get(&interpreted_frames->python_of_pid, pid);

	if (number && number != LOOKED_IN_VAIN) {
		interpreted_frames->pythons.at[number - 1] =
			interpreted_frames->pythons.at[--interpreted_frames->pythons.count];
		hashmap_set(&interpreted_frames->python_of_pid,
			    interpreted_frames->pythons.at[number - 1].pid, number);
	}
	hashmap_remove(&interpreted_frames->python_of_pid, pid);
}

void interpreted_frames_add_python_code(void *context, const struct python_code_record *record)
{
	struct interpreted_frames *interpreted_frames = context;
	AUTO_TEXT struct text name = {};

	if (python_add_name(&name, record))
		hashmap_set(&interpreted_frames->name_of_id, record->id,
			    names_add(&interpreted_frames->names, slice_of(name.at)));
}

void interpreted_frames_read_frames(struct interpreted_frames *interpreted_frames,
				    struct code_map *code, struct stack_head *head)
{
	const struct python *python =
		interpreted_frames_find_python(interpreted_frames, code, head->pid);
	if (python)
		python_read_frames(python, head, interpreted_frames_add_python_code,
				   interpreted_frames);
}

void interpreted_frames_name_tags(struct interpreted_frames *interpreted_frames,
				  const struct code_map *code, struct stack_record *stack)
{
	struct stack_head *head = &stack->head;

	for (size_t frame = 0, tag = 0;
	     !head->is_python && frame < head->user_count && tag < head->interpreted_count;
	     frame++) {
		const struct location *location = &code->locations.at[stack->user[frame]];
		const struct jit_code *jit = location->module->jit;
		AUTO_TEXT struct text name = {};
		if (!location->rule.tag_offset)
			continue;

		uint64_t word = head->interpreted[tag], id = hash_mix((uintptr_t)jit, word) &
							     ~(INTERPRETED_ENTRY | INTERPRETED_CUT);
		head->interpreted[tag++] = id;
		if (!hashmap_get(&interpreted_frames->name_of_id, id) &&
		    jit->runtime->add_tag_name(&name, jit, word)) {
			text_add_string(&name, SUFFIX_JIT);
			hashmap_set(&interpreted_frames->name_of_id, id,
				    names_add(&interpreted_frames->names, slice_of(name.at)));
		}
	}
}

const char *interpreted_frames_name(const struct interpreted_frames *interpreted_frames,
				    uint64_t id)
{
	uint32_t name = hashmap_get(&interpreted_frames->name_of_id, id & ~INTERPRETED_ENTRY);
	return name ? names_text(&interpreted_frames->names, name) : NULL;
}

void runtimes_find_maps(const struct code_map *code, bool ask, const struct listener *listener)
{
	struct error error;

	list_for_each(module, &code->modules) {
		struct jit_code *jit = (*module)->jit;
		if (!jit)
			continue;
		if (ask && jit->runtime && jit->runtime->ask_for_map &&
		    !jit->runtime->ask_for_map(jit, &error))
			note(listener, NOTE_WARNING, "%s process %u: %s", jit->runtime->name,
			     jit->pid, error.text);
		jit_code_find_map(jit);
	}
}

void runtimes_warn(const struct interpreted_frames *interpreted_frames, const struct code_map *code,
		   const struct listener *listener)
{
	size_t warned = 0;

	if (interpreted_frames->unknown_python)
		note(listener, NOTE_WARNING,
		     "%s is a Python whose frames we cannot read, so its stacks are native only; CPython 3.10 to 3.14 with the GIL has them",
		     interpreted_frames->unknown_python);
	list_for_each(module, &code->modules) {
		const struct jit_code *jit = (*module)->jit;
		if (!jit)
			continue;
		if (jit->warning && warned++ < MAX_WARNINGS)
			note(listener, NOTE_WARNING, "%s process %u: %s", jit->runtime->name,
			     jit->pid, jit->warning);
		if (jit->complaint && warned++ < MAX_WARNINGS)
			note(listener, NOTE_WARNING, "%s", jit->complaint);
		else if (jit->lacks_names && !jit->functions.list.count && jit->runtime &&
			 jit->runtime->map_advice && warned++ < MAX_WARNINGS)
			note(listener, NOTE_WARNING,
			     "%s process %u: its compiled code has no names; %s",
			     jit->runtime->name, jit->pid, jit->runtime->map_advice);
	}
}
