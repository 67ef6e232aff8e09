#include "collect/runtimes/interpreted.h"

#include "collect/runtimes/jit.h"
#include "core/profile/frame.h"

enum {
	MAX_WARNINGS = 3,
};

void interpreted_frames_free(struct interpreted_frames *frames)
{
	names_free(&frames->texts);
	free(frames->list.at);
	hashmap_free(&frames->first_of_id);
}

static const char *keep_text(struct interpreted_frames *frames, const char *text)
{
	return text ? names_text(&frames->texts, names_add(&frames->texts, slice_of(text))) : NULL;
}

void interpreted_frames_set(struct interpreted_frames *frames, uint64_t id,
			    const struct interpreted_frame *list, size_t count)
{
	hashmap_set(&frames->first_of_id, id, frames->list.count + 1);
	for (size_t i = 0; i < count; i++)
		list_add(&frames->list, (struct interpreted_frame){ keep_text(frames, list[i].name),
								    keep_text(frames, list[i].file),
								    list[i].line });
	list_add(&frames->list, (struct interpreted_frame){});
}

const struct interpreted_frame *interpreted_frames_get(const struct interpreted_frames *frames,
						       uint64_t id)
{
	uint32_t first = hashmap_get(&frames->first_of_id, id & ~INTERPRETED_ENTRY);

	return first ? &frames->list.at[first - 1] : NULL;
}

void interpreted_frames_describe(struct interpreted_frames *frames,
				 const struct code_record *record, const struct frame_walk *walk)
{
	struct frame_description frame = {};

	if (!interpreted_frames_get(frames, record->id) &&
	    all_runtimes[record->runtime]->describe(record, walk, &frame))
		interpreted_frames_set(
			frames, record->id,
			&(struct interpreted_frame){ frame.name.at, frame.file.at, frame.line }, 1);
	text_free(&frame.name);
	text_free(&frame.file);
}

void interpreted_frames_walk(struct interpreted_frames *frames, struct frame_walk *walk,
			     struct stack_record *stack)
{
	struct code_record record;
	enum found found;
	size_t steps = 0;

	stack->head.interpreted_count = 0;
	do {
		found = all_runtimes[walk->config.runtime]->step(walk);
		if (found == FOUND_FRAME && !interpreted_frames_get(frames, walk->frame.id) &&
		    walk_describe_frame(walk, &record))
			interpreted_frames_describe(frames, &record, walk);
	} while (walk_add_found(walk, found, stack) && ++steps < MAX_WALK_STEPS);
	walk_finish(walk, &stack->head);
}

void interpreted_frames_name_tags(struct interpreted_frames *frames, const struct code_map *code,
				  struct stack_record *stack)
{
	const struct stack_head *head = &stack->head;

	for (size_t frame = 0, tag = 0;
	     !head->interpreter && frame < head->user_count && tag < head->interpreted_count;
	     frame++) {
		const struct location *location = &code->locations.at[stack->user[frame]];
		const struct jit_code *jit = location->module->jit;
		AUTO_TEXT struct text name = {};

		if (!location->rule.tag_offset)
			continue;

		uint64_t word = stack->interpreted[tag],
			 id = frame_id_add((uintptr_t)jit * FNV_START, word);

		stack->interpreted[tag++] = id;
		if (!interpreted_frames_get(frames, id) &&
		    jit->runtime->add_tag_name(&name, jit, word)) {
			text_add_string(&name, SUFFIX_JIT);
			interpreted_frames_set(frames, id, &(struct interpreted_frame){ name.at },
					       1);
		}
	}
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

void runtimes_warn(const struct interpreted_frames *frames, const struct code_map *code,
		   const struct listener *listener)
{
	size_t warned = 0;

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
