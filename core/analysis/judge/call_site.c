#include "core/analysis/judge/call_site.h"

#include "core/profile/frame.h"

/* An installed package stands in where a handler runs none of the program's own code. */
static size_t find_interpreted_function(struct classifier *classifier, const struct path *path,
					size_t user_end)
{
	size_t installed = 0;

	for (size_t i = user_end; i-- > 1;) {
		struct traits traits = classifier_traits(classifier, path->at[i]);

		if (traits.interpreted && !traits.library)
			return i;
		if (installed && traits.tags & TAG_HANDLER)
			break;
		if (!installed && traits.installed)
			installed = i;
	}
	return installed;
}

static size_t find_function(struct classifier *classifier, const struct path *path, size_t user_end)
{
	size_t nearest = 0, interpreted = find_interpreted_function(classifier, path, user_end);

	/* Above an interpreted program's own function lie the countless names of its interpreter.
	 */
	if (interpreted)
		return interpreted;
	for (size_t i = user_end; i-- > 1;) {
		struct traits traits = classifier_traits(classifier, path->at[i]);

		/* Whatever started the interpreter does none of a handler's work. */
		if (traits.interpreted && traits.tags & TAG_HANDLER)
			break;
		if (traits.library || traits.preempts)
			continue;
		/* That a stripped program waits somewhere below `main` says less than the place
		 * does. */
		if (!traits.unnamed)
			return nearest && slice_is(names_slice(&classifier->profile->names,
							       path->at[i]),
						   "main")
				       ? nearest
				       : i;
		nearest = nearest ?: i;
	}
	return nearest;
}

bool is_system_call_frame(struct slice name)
{
	return slice_find(name, "sys_") &&
	       slice_matches(name, "__x64_sys_* __se_sys_* __do_sys_* __arm64_sys_* ksys_*");
}

/* What the function called: a library function by name, or else the system call. */
static uint32_t find_callee(struct profile *profile, struct classifier *classifier,
			    const struct path *path, size_t function,
			    const struct stack_shape *shape)
{
	for (size_t i = function + 1; function && i < shape->kernel_start; i++) {
		struct traits traits = classifier_traits(classifier, path->at[i]);

		if (traits.library && !traits.unnamed && !(traits.tags & TAG_PLUMBING) &&
		    (!shape->has_interpreted || traits.interpreted || traits.call_rule))
			return path->at[i];
	}
	/* With no code of the program's own, the library that blocks says more than libc does. */
	for (size_t i = shape->kernel_start; !function && i-- > 1;) {
		struct traits traits = classifier_traits(classifier, path->at[i]);

		if (!traits.unnamed && (has_meaning(traits) || traits.judgement_rule))
			return path->at[i];
	}
	for (size_t i = shape->kernel_start; i < shape->end; i++) {
		struct slice name = names_slice(&classifier->profile->names, path->at[i]);

		if (is_system_call_frame(name)) {
			AUTO_FREE char *copy =
				copy_string(slice_find(name, "sys_") + strlen("sys_"));

			return profile_name(profile, frame_function(slice_of(copy)));
		}
	}
	for (size_t i = shape->kernel_start; !function && i-- > 1;)
		if (!classifier_traits(classifier, path->at[i]).unnamed)
			return path->at[i];
	return 0;
}

struct call_site call_site_of(struct profile *profile, struct classifier *classifier,
			      const struct path *path)
{
	struct call_site site = { classify_stack(classifier, path) };

	site.function = find_function(classifier, path, site.shape.kernel_start);
	site.is_installed =
		site.function && classifier_traits(classifier, path->at[site.function]).installed;
	site.callee = find_callee(profile, classifier, path, site.function, &site.shape);
	return site;
}

size_t handler_of(const struct call_site *site, struct classifier *classifier,
		  const struct path *path)
{
	size_t outermost = site->function;

	for (size_t i = site->function; i-- > 1;) {
		struct traits traits = classifier_traits(classifier, path->at[i]);

		if (traits.tags & TAG_HANDLER)
			return outermost;
		if (is_own_frame(site, traits))
			outermost = i;
	}
	return 0;
}

struct actor actor_of(struct profile *profile, const char *folded)
{
	CLEANUP(classifier_free) struct classifier classifier = { .profile = profile };
	AUTO_FREE struct path path = {};

	profile_add_folded_names(profile, slice_of(folded), &path);
	if (!path.count)
		return (struct actor){ profile_name(profile, slice_of(FRAME_UNKNOWN)) };

	struct call_site site = call_site_of(profile, &classifier, &path);

	return (struct actor){ path.at[0], site.function ? path.at[site.function] : 0,
			       site.callee };
}

void add_waker(struct text *text, struct profile *profile, struct classifier *classifier,
	       const struct path *path, const struct stack_shape *shape)
{
	AUTO_FREE struct path waker = {};

	for (size_t i = path->count; i-- > shape->end + 1;)
		list_add(&waker, path->at[i]);
	if (!waker.count)
		return;

	size_t function =
		find_function(classifier, &waker, classify_stack(classifier, &waker).kernel_start);
	struct slice name = frame_without_suffix(names_slice(&profile->names, waker.at[0]));

	text_add(text, name.at, name.length);
	if (function) {
		name = frame_without_suffix(names_slice(&profile->names, waker.at[function]));
		text_printf(text, ";%.*s", (int)name.length, name.at);
	}
}
