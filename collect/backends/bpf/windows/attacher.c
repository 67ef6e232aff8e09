#include "collect/backends/bpf/windows/attacher.h"

#include "collect/backends/bpf/hooks.h"
#include "collect/os/clock.h"

/* Takes and leaves the lock held. */
static void change_hooks(struct attacher *attacher)
{
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	bool detaches = attacher->wants_detached, has_failed = false;

	attacher->is_detached = true;
	pthread_mutex_unlock(&attacher->lock);
	if (!detaches)
		has_failed = !hooks_attach(attacher->programs, &attacher->error);
	if (detaches || has_failed)
		hooks_detach(attacher->programs);
	pthread_mutex_lock(&attacher->lock);
	attacher->is_detached = detaches || has_failed;
	attacher->wants_detached |= has_failed;
	attacher->has_failed = has_failed;
	attacher->cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
	pthread_cond_broadcast(&attacher->changed);
}

static void *keep_changing(void *context)
{
	struct attacher *attacher = context;

	pthread_mutex_lock(&attacher->lock);
	while (!attacher->is_ending) {
		if (attacher->wants_detached != attacher->is_detached)
			change_hooks(attacher);
		else
			pthread_cond_wait(&attacher->changed, &attacher->lock);
	}
	pthread_mutex_unlock(&attacher->lock);
	return NULL;
}

bool attacher_start(struct attacher *attacher, struct programs *programs)
{
	pthread_condattr_t attributes;

	if (attacher->has_thread)
		return true;
	attacher->programs = programs;
	pthread_mutex_init(&attacher->lock, NULL);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&attacher->changed, &attributes);
	attacher->has_thread = !pthread_create(&attacher->thread, NULL, keep_changing, attacher);
	return attacher->has_thread;
}

static void set_flag(struct attacher *attacher, bool *flag)
{
	pthread_mutex_lock(&attacher->lock);
	if (!*flag)
		pthread_cond_broadcast(&attacher->changed);
	*flag = true;
	pthread_mutex_unlock(&attacher->lock);
}

void attacher_end(struct attacher *attacher)
{
	if (!attacher->has_thread)
		return;
	set_flag(attacher, &attacher->is_ending);
	pthread_join(attacher->thread, NULL);
}

void attacher_detach(struct attacher *attacher)
{
	set_flag(attacher, &attacher->wants_detached);
}

enum attaching attacher_attach(struct attacher *attacher, uint64_t patience_ns, struct error *error)
{
	uint64_t until_ns = monotonic_ns() + patience_ns;
	struct timespec until = { (time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S) };

	pthread_mutex_lock(&attacher->lock);
	attacher->wants_detached = attacher->has_failed = false;
	pthread_cond_broadcast(&attacher->changed);
	while (attacher->is_detached && !attacher->has_failed)
		if (pthread_cond_timedwait(&attacher->changed, &attacher->lock, &until))
			break;

	enum attaching attaching = attacher->is_detached ? STILL_ATTACHING : ATTACHED;

	if (attacher->has_failed) {
		*error = attacher->error;
		attaching = NOT_ATTACHED;
	}
	pthread_mutex_unlock(&attacher->lock);
	return attaching;
}

uint64_t attacher_take_cpu_ns(struct attacher *attacher)
{
	if (!attacher->has_thread)
		return 0;
	pthread_mutex_lock(&attacher->lock);

	uint64_t ns = attacher->cpu_ns;

	attacher->cpu_ns = 0;
	pthread_mutex_unlock(&attacher->lock);
	return ns;
}
