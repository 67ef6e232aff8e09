#include "core/rules/stack_shape.h"

#include "core/profile/frame.h"
#include "core/rules/runtimes.h"

/* Stands for whichever of lock, condition or child the caller shows it to be. */
#define REASON_FUTEX REASON_COUNT

struct reason_rule {
	enum reason reason;
	const char *patterns;
};

/* The first rule that matches any kernel frame wins. */
static const struct reason_rule kernel_rules[] = {
	{ REASON_THROTTLED, "throttle_cfs_rq_work" },
	{ REASON_YIELDED, "*_sched_yield" },
	{ REASON_STOPPED, "do_signal_stop ptrace_stop do_freezer_trap __refrigerator" },
	{ REASON_PAGE_FAULT, "asm_exc_page_fault exc_page_fault do_user_addr_fault handle_mm_fault "
			     "do_page_fault __do_page_fault filemap_fault do_swap_page" },
	{ REASON_RECLAIM, "try_to_free_pages try_to_free_mem_cgroup_pages shrink_node "
			  "reclaim_throttle try_to_compact_pages *mem_cgroup_handle_over_high" },
	{ REASON_DISK,
	  "io_schedule* *_sys_fsync *_sys_fdatasync *_sys_msync *_sys_syncfs ksys_sync "
	  "do_fsync vfs_fsync* *sync_file_range *_sync_file *_file_fsync jbd2_* "
	  "xlog_* xfs_log_force* balance_dirty_pages* folio_wait_* wait_on_page_* "
	  "__folio_lock* __lock_page* submit_bio_wait blk_* iomap_dio_* __iomap_dio_* "
	  "*_sys_io_getevents do_io_getevents wait_transaction_locked nfs_* "
	  "request_wait_answer wb_wait_for_completion __wait_on_buffer" },
	{ REASON_LOCK, "rwsem_down_* __mutex_lock* mutex_lock* down_read* down_write* "
		       "percpu_rwsem_wait futex_lock_pi *_sys_flock locks_lock_inode_wait "
		       "fcntl_setlk __lock_sock *do_semtimedop" },
	{ REASON_FUTEX, "futex_wait* futex_do_wait __futex_wait do_futex *_sys_futex*" },
	{ REASON_POLL,
	  "ep_poll do_epoll_wait *_sys_epoll_* do_sys_poll do_select core_sys_select "
	  "*_sys_poll *_sys_ppoll *_sys_select *_sys_pselect6 io_cqring_wait poll_schedule_timeout" },
	{ REASON_NETWORK,
	  "sk_wait_data sk_stream_wait_* tcp_* udp_* inet_* unix_* sock_* __sys_recv* "
	  "__sys_send* __sys_accept* __sys_connect* __skb_wait_for_more_packets" },
	{ REASON_PIPE,
	  "pipe_read pipe_write anon_pipe_* pipe_wait* fifo_open n_tty_* eventfd_read* "
	  "do_msgrcv do_mq_timed* inotify_read" },
	{ REASON_CHILD, "do_wait kernel_wait* *_sys_wait4 *_sys_waitid wait_for_vfork_done" },
	{ REASON_SLEEP, "do_nanosleep hrtimer_nanosleep common_nsleep* *_nanosleep *_sys_pause "
			"*sigsuspend *sigtimedwait timerfd_read* signalfd_* msleep*" },
};

/*
 * The innermost user frame that matches decides what a futex is, and what any wait is when there
 * are no kernel frames. Leading underscores and libc's internal prefixes do not count.
 */
static const struct reason_rule user_rules[] = {
	{ REASON_LOCK, "pthread_mutex_* pthread_rwlock_* lll_lock_wait* mtx_lock mtx_timedlock "
		       "futex_lock_pi* flock lockf std::mutex::* "
		       "*::Mutex::lock* *::RwLock::read* *::RwLock::write* *RawMutex::lock* "
		       "*RawRwLock::lock* *::Mutex::Lock* runtime.lock2" },
	{ REASON_CHILD, "pthread_join pthread_clockjoin* pthread_timedjoin* thrd_join "
			"std::thread::join wait wait3 wait4 waitpid waitid" },
	{ REASON_CONDITION, "pthread_cond_wait* pthread_cond_timedwait* pthread_cond_clockwait* "
			    "pthread_barrier_wait cnd_wait cnd_timedwait sem_wait sem_timedwait "
			    "sem_clockwait new_sem_wait* std::condition_variable::* "
			    "*::Condvar::wait* std::thread::park* runtime.notesleep "
			    "runtime.notetsleep*" },
	{ REASON_DISK, "fsync fdatasync msync sync syncfs sync_file_range pread pread64 pwrite "
		       "pwrite64" },
	{ REASON_POLL, "epoll_wait epoll_pwait* poll ppoll select pselect" },
	{ REASON_NETWORK,
	  "accept accept4 connect recv recvfrom recvmsg recvmmsg send sendto sendmsg" },
	{ REASON_SLEEP, "nanosleep clock_nanosleep usleep sleep pause sigsuspend sigwait "
			"sigwaitinfo sigtimedwait" },
};

static const char scheduler_frames[] =
	"schedule __schedule finish_task_switch* __switch_to* context_switch schedule_tail";

/* These preempt a thread when they call the scheduler themselves. */
static const char preempting_frames[] =
	FRAME_PREEMPTED " preempt_schedule* *cond_resched* exit_to_user_mode* irqentry_exit* "
			"syscall_exit_to_user_mode* prepare_exit_to_usermode exit_to_usermode_loop "
			"retint_* do_notify_resume do_syscall_64 *sched_yield ret_from_fork*";

static const char event_loop_frames[] =
	"ep_poll do_epoll_wait *_sys_epoll_* io_cqring_wait epoll_wait epoll_pwait*";

/* Not in the threads of its blocking pool. */
static const char tokio_worker_frames[] =
	"tokio::runtime::scheduler::multi_thread::worker::run* tokio::runtime::scheduler::multi_thread::worker::Context::* "
	"tokio::runtime::scheduler::current_thread::CoreGuard::* tokio::runtime::scheduler::current_thread::Context::* "
	"tokio::runtime::thread_pool::worker::run* tokio::runtime::thread_pool::worker::Context::* "
	"tokio::runtime::basic_scheduler::CoreGuard::*";

/* With the user rules, the code between a program and its waits, or below its entry points. */
static const char library_frames[] =
	"start start_thread clone clone3 start_main* start_call_main thread_start restore_rt "
	"read readv write writev preadv* pwritev* open open64 openat* close syscall* ioctl fcntl* "
	"mmap* munmap mprotect madvise brk sbrk fork Fork vfork execv* posix_spawn* spawni* system "
	"do_system popen pclose stat* fstat* lstat* unlink* rename* ftruncate* fallocate* "
	"posix_f* sendfile* splice sched_yield clock_gettime kernel_clock_gettime gettimeofday pthread_* lll_* futex_* "
	"do_futex_wait* sem_* new_sem_* IO_* new_do_write fread* fwrite* fflush* fgets* fputs* puts "
	"putc* getc* getline getdelim fopen* fclose uflow underflow overflow *printf *printf_* "
	"malloc calloc realloc free int_malloc int_free sysmalloc memcpy* memmove* memset* dl_* "
	"dlopen* getaddrinfo gaih_* res_* nss_* *_nocancel internal_syscall* "
	"libc.so* libc-2* libpthread* ld-linux* ld-musl* libstdc++* libgcc_s* vdso* "
	"execute_native_thread_routine gthread_* gnu_cxx::* std::* <std::* core::* <core::* "
	"alloc::* <alloc::* rust_* ";

static uint8_t first_rule(const struct reason_rule *rules, size_t count, struct slice name)
{
	for (size_t i = 0; i < count; i++)
		if (slice_matches(name, rules[i].patterns))
			return i + 1;
	return 0;
}

/* glibc's debug symbols know write as __GI___libc_write. */
static struct slice public_name(struct slice name)
{
	while (slice_matches(name, "_* GI_* libc_*"))
		name = slice_between(slice_find(name, "_") + 1, slice_end(name));
	return name;
}

static struct traits traits_of(struct slice name)
{
	struct slice function = frame_function(frame_without_line(frame_without_suffix(name))),
		     bare = public_name(function);
	struct traits traits = {
		.known = true,
		.kernel_rule = first_rule(kernel_rules, ARRAY_SIZE(kernel_rules), function),
		.user_rule = first_rule(user_rules, ARRAY_SIZE(user_rules), bare),
		.kernel = frame_suffix(name) == 'k' || frame_is_kernel_entry(name) ||
			  slice_matches(function, "do_syscall_64 -"),
		.scheduler = slice_matches(function, scheduler_frames),
		.preempts = slice_matches(function, preempting_frames),
		.event_loop = slice_matches(bare, event_loop_frames),
		.unnamed = frame_is_unnamed(name),
		.loop = slice_matches(function, tokio_worker_frames)	? LOOP_TOKIO
			: slice_matches(function, "uv_run uv__io_poll") ? LOOP_LIBUV
									: LOOP_NONE,
	};

	if (slice_starts(bare, "["))
		bare = slice_between(bare.at + 1, slice_end(bare));
	traits.interpreted = is_interpreted_frame(name);
	traits.rests = is_runtime_resting_place(function);
	traits.refined = runtime_wait_reason(function);
	if (traits.interpreted)
		traits.user_rule = traits.event_loop = 0;
	traits.library = traits.interpreted
				 ? is_interpreted_library(function)
				 : traits.user_rule || slice_matches(bare, library_frames) ||
					   is_runtime_code(function);
	return traits;
}

void classifier_free(struct classifier *classifier)
{
	free(classifier->traits.at);
}

struct traits classifier_traits(struct classifier *classifier, uint32_t name)
{
	while (classifier->traits.count <= name)
		list_add(&classifier->traits, (struct traits){});
	if (!classifier->traits.at[name].known)
		classifier->traits.at[name] = traits_of(names_slice(classifier->names, name));
	return classifier->traits.at[name];
}

bool is_waiting_leaf(struct slice name)
{
	/* Asked of every name of a large profile, so the cheap test comes first. */
	if (!slice_ends(name, "]") && !slice_find(name, "schedule") && !slice_find(name, "switch"))
		return false;

	struct slice function = frame_function(name);

	/* A stack taken from outside, of a thread that is still blocked, stops short of the
	 * scheduler. */
	if (frame_suffix(name) == 'k' &&
	    first_rule(kernel_rules, ARRAY_SIZE(kernel_rules), function))
		return true;
	return slice_matches(function, scheduler_frames) ||
	       slice_matches(function, "schedule_* io_schedule*") ||
	       slice_is(name, FRAME_PREEMPTED) || slice_is(name, FRAME_RUNNING) ||
	       slice_is(name, FRAME_STACK_LOST) || slice_is(name, FRAME_NOT_SAMPLED);
}

static void find_parts(struct classifier *classifier, const struct path *path,
		       struct stack_shape *shape)
{
	shape->end = 0;
	while (shape->end < path->count &&
	       !slice_is(names_slice(classifier->names, path->at[shape->end]), FRAME_WAKER_MARK))
		shape->end++;
	shape->kernel_start = MIN(1, shape->end);
	while (shape->kernel_start < shape->end &&
	       !classifier_traits(classifier, path->at[shape->kernel_start]).kernel)
		shape->kernel_start++;
	if (shape->kernel_start < shape->end || !shape->end ||
	    !classifier_traits(classifier, path->at[shape->end - 1]).scheduler)
		return;
	/* Nothing marks where the kernel begins: take the outermost frame that is known as its. */
	for (size_t i = shape->end; i-- > 1;) {
		struct traits traits = classifier_traits(classifier, path->at[i]);

		if (traits.user_rule)
			break;
		if (traits.scheduler || traits.kernel_rule || traits.preempts)
			shape->kernel_start = i;
	}
}

static bool was_preempted(struct classifier *classifier, const struct path *path, size_t end)
{
	size_t caller = end;

	while (caller && classifier_traits(classifier, path->at[caller - 1]).scheduler)
		caller--;
	if (!caller || !classifier_traits(classifier, path->at[caller - 1]).preempts)
		return false;
	return caller < end ||
	       slice_is(names_slice(classifier->names, path->at[caller - 1]), FRAME_PREEMPTED);
}

static enum reason kernel_reason(struct classifier *classifier, const struct path *path,
				 const struct stack_shape *shape)
{
	unsigned best = UINT8_MAX;

	for (size_t i = shape->kernel_start; i < shape->end; i++) {
		unsigned rule = classifier_traits(classifier, path->at[i]).kernel_rule;

		if (rule && rule < best)
			best = rule;
	}
	return best == UINT8_MAX ? REASON_OTHER : kernel_rules[best - 1].reason;
}

/* Looks no further out than the program's own code. */
static enum reason user_reason(struct classifier *classifier, const struct path *path, size_t end)
{
	for (size_t i = end; i-- > 1;) {
		struct traits traits = classifier_traits(classifier, path->at[i]);

		if (traits.user_rule)
			return user_rules[traits.user_rule - 1].reason;
		if (!traits.library && !traits.unnamed)
			break;
	}
	return REASON_OTHER;
}

struct stack_shape classify_stack(struct classifier *classifier, const struct path *path)
{
	struct stack_shape shape = {};

	find_parts(classifier, path, &shape);
	shape.reason = kernel_reason(classifier, path, &shape);
	if (shape.end &&
	    slice_is(names_slice(classifier->names, path->at[shape.end - 1]), FRAME_RUNNING)) {
		shape.reason = REASON_RUNNING;
		shape.kernel_start = MIN(shape.kernel_start, shape.end - 1);
	} else if (!reason_is_cpu_wait(shape.reason) &&
		   was_preempted(classifier, path, shape.end)) {
		shape.reason = REASON_PREEMPTED;
	} else if (shape.reason == REASON_FUTEX) {
		shape.reason = user_reason(classifier, path, shape.kernel_start);
		shape.unidentified_futex = shape.reason == REASON_OTHER;
		if (shape.reason != REASON_LOCK && shape.reason != REASON_CHILD)
			shape.reason = REASON_CONDITION;
	} else if (shape.reason == REASON_OTHER && shape.end - shape.kernel_start <= 1) {
		/* Without BPF, all that is known of the kernel's side is one frame. */
		shape.reason = user_reason(classifier, path, shape.kernel_start);
	}
	for (size_t i = 1; i < shape.kernel_start; i++) {
		struct traits traits = classifier_traits(classifier, path->at[i]);
		shape.loop = shape.loop ?: traits.loop;
		shape.has_interpreted |= traits.interpreted;
		shape.rests |= traits.rests;
		if (traits.refined && shape.reason == REASON_CONDITION)
			shape.reason = traits.refined;
	}
	for (size_t i = 1; i < shape.end && shape.reason == REASON_POLL; i++)
		shape.event_loop |= classifier_traits(classifier, path->at[i]).event_loop;
	return shape;
}
