#include "collect/doctor.h"

#include <sys/utsname.h>

#include "collect/backends/bpf/programs.h"
#include "collect/events/tracefs.h"
#include "collect/os/capabilities.h"
#include "collect/symbols/kallsyms.h"

#define SETCAP \
	"sudo setcap cap_bpf,cap_perfmon,cap_sys_ptrace,cap_dac_read_search,cap_syslog=ep \"$(command -v offcpu-flame)\""

void diagnosis_free(struct diagnosis *diagnosis)
{
	list_for_each(check, &diagnosis->checks)
		free(check->found);
	free(diagnosis->checks.at);
}

/* The check describes the bad case. Takes ownership of what was found. */
static void add_check(struct diagnosis *diagnosis, bool good, struct check check)
{
	list_add(&diagnosis->checks,
		 good ? (struct check){ HEALTH_GOOD, check.topic, check.found } : check);
}

static void check_capabilities(struct diagnosis *diagnosis)
{
	static const struct {
		int number;
		enum health without;
		const char *name, *cost;
	} capabilities[] = {
		{ CAP_BPF, HEALTH_BLOCKED, "CAP_BPF", "no recording with BPF" },
		{ CAP_PERFMON, HEALTH_BLOCKED, "CAP_PERFMON", "no recording with BPF" },
		{ CAP_SYS_PTRACE, HEALTH_LIMITED, "CAP_SYS_PTRACE",
		  "waits still open at the end have no user stack, and deadlocks no owners" },
		{ CAP_DAC_READ_SEARCH, HEALTH_LIMITED, "CAP_DAC_READ_SEARCH",
		  "no stacks through files that only other users may read, and no deadlocks of their programs" },
	};
	bool admin = has_capability(CAP_SYS_ADMIN);

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		bool held = has_capability(capabilities[i].number) ||
			    (admin && capabilities[i].without == HEALTH_BLOCKED);

		add_check(diagnosis, held,
			  (struct check){ capabilities[i].without, capabilities[i].name,
					  copy_string(held ? "held" : "missing"),
					  capabilities[i].cost, "run with sudo, or: " SETCAP });
	}
	add_check(
		diagnosis, admin,
		(struct check){
			HEALTH_LIMITED, "CAP_SYS_ADMIN", copy_string(admin ? "held" : "missing"),
			"deleted libraries have no names, and tracefs cannot be mounted privately",
			"run with sudo" });
}

static void check_kernel(struct diagnosis *diagnosis)
{
	bool has_btf = !access("/sys/kernel/btf/vmlinux", R_OK);
	AUTO_TEXT struct text lockdown = {};
	struct utsname system;

	uname(&system);
	add_check(
		diagnosis, true,
		(struct check){ HEALTH_GOOD, "kernel", format_string("Linux %s", system.release) });
	add_check(
		diagnosis, has_btf,
		(struct check){
			HEALTH_BLOCKED, "BTF",
			copy_string(has_btf ? "/sys/kernel/btf/vmlinux" : "missing"),
			"no recording with BPF",
			"mount -t sysfs sysfs /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y" });
	read_small_file("/sys/kernel/security/lockdown", &lockdown);

	const char *mode = strchr(text_string(&lockdown), '[') ?: "[not shown]";

	add_check(diagnosis, !starts_with(mode, "[confidentiality"),
		  (struct check){ HEALTH_BLOCKED, "lockdown",
				  format_string("%.*s", (int)strcspn(mode + 1, "]"), mode + 1),
				  "BPF may not read the kernel's memory",
				  "boot with lockdown=integrity" });
}

/* An error's text without its fix. */
static char *cause_of(const struct error *error)
{
	return format_string("%.*s", (int)strcspn(error->text, ";"), error->text);
}

/* Loads each hook for real, with no target. */
static void check_hooks(struct diagnosis *diagnosis, const struct listener *listener)
{
	AUTO_TEXT struct text working = {};
	struct error error = {};

	for (enum hook hook = HOOK_RESUME_TRACEPOINT; hook < HOOK_COUNT; hook++) {
		struct backend_input nobody = { &(struct collect_options){ .hook = hook },
						&(struct targets){}, listener };
		struct programs *programs = programs_load(&nobody, &error);

		if (programs)
			text_printf(&working, "%s%s", working.length ? ", " : "", hook_names[hook]);
		programs_free(programs);
	}

	AUTO_FREE char *cause = cause_of(&error);

	diagnosis->obstacle = working.length ? 0 : error.kind;
	if (!working.length)
		add_check(
			diagnosis, false,
			(struct check){
				HEALTH_BLOCKED, "hooks", format_string("none: %s", cause),
				"no recording with BPF",
				"fix what is blocked above; `offcpu-flame doctor -v` shows the kernel's reasons" });
	else
		add_check(
			diagnosis, strcmp(working.at, hook_names[HOOK_SWITCH_OUT]) != 0,
			(struct check){
				HEALTH_LIMITED, "hooks", copy_string(working.at),
				"every wait's stack is taken, at several microseconds a switch",
				"run with sudo, on a kernel with CONFIG_KPROBES=y or Linux 6.16 or later" });
}

/* Options load programs of their own, which a kernel can refuse though it takes the others. */
static void check_options(struct diagnosis *diagnosis, const struct listener *listener)
{
	const char *events[] = { "block:block_rq_issue", "sched:sched_switch", "major-faults",
				 "cpu-clock", "syscalls:sys_enter_fsync" };
	const struct {
		const char *name;
		struct collect_options options;
	} uses[] = {
		{ "--wakers, --wall", { .wakers = true, .wall = true } },
		{ "--events", { .events = { events, ARRAY_SIZE(events) } } },
		{ "top", { .live = true } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		CLEANUP(event_plan_free) struct event_plan plan = {};
		struct backend_input nobody = { &uses[i].options, &(struct targets){},
						listener && listener->most_detailed == NOTE_DEBUG
							? listener
							: NULL,
						.plan = &plan };
		struct error error = {};
		struct programs *programs =
			event_plan_make(&plan, nobody.options, nobody.listener, &error)
				? programs_load(&nobody, &error)
				: NULL;

		add_check(
			diagnosis, programs,
			(struct check){
				HEALTH_LIMITED, uses[i].name,
				programs ? copy_string("its programs load") : cause_of(&error),
				"that way of recording fails",
				"fix what is limited here; `offcpu-flame doctor -v` shows the kernel's reasons" });
		programs_free(programs);
	}
}

static void check_settings(struct diagnosis *diagnosis)
{
	CLEANUP(kallsyms_free) struct kallsyms kallsyms = {};
	long kptr = 0, paranoia = 2, ptrace = 0;

	read_number_file("/proc/sys/kernel/kptr_restrict", &kptr);
	read_number_file("/proc/sys/kernel/perf_event_paranoid", &paranoia);
	read_number_file("/proc/sys/kernel/yama/ptrace_scope", &ptrace);
	kallsyms_read(&kallsyms, "/proc/kallsyms");
	add_check(diagnosis, kallsyms.symbols.count,
		  (struct check){ HEALTH_LIMITED, "kernel.kptr_restrict",
				  format_string("%ld; kernel addresses are %s", kptr,
						kallsyms.symbols.count ? "visible" : "hidden"),
				  "kernel frames and wakers have no names, and reasons are rougher",
				  kptr >= 2 ? "sudo sysctl kernel.kptr_restrict=1"
					    : "run with sudo, or with CAP_SYSLOG" });
	add_check(
		diagnosis, paranoia <= 2 || has_capability(CAP_SYS_ADMIN),
		(struct check){
			HEALTH_LIMITED, "kernel.perf_event_paranoid",
			format_string("%ld", paranoia),
			"perf events need CAP_SYS_ADMIN: no kprobe hook, no fault events, and without root only sampled times",
			"sudo sysctl kernel.perf_event_paranoid=2" });
	add_check(
		diagnosis, !ptrace || (ptrace < 3 && has_capability(CAP_SYS_PTRACE)),
		(struct check){
			HEALTH_LIMITED, "kernel.yama.ptrace_scope", format_string("%ld", ptrace),
			"the stacks of blocked threads cannot be read, except those of a launched command at 1",
			ptrace < 3 ? "run with sudo, or: sudo sysctl kernel.yama.ptrace_scope=0"
				   : "reboot with a lower setting" });
}

static void check_tracefs(struct diagnosis *diagnosis)
{
	const char *how;
	AUTO_CLOSE int fd = tracefs_open(&how);

	add_check(
		diagnosis, fd >= 0,
		(struct check){
			HEALTH_LIMITED, "tracefs", copy_string(how),
			"--events has system calls, block requests, switches and faults, and no other tracepoint",
			"run with sudo, or: sudo mount -t tracefs -o mode=755 tracefs /sys/kernel/tracing" });
}

void doctor_run(struct diagnosis *diagnosis_ret, const struct listener *listener)
{
	*diagnosis_ret = (struct diagnosis){};
	check_capabilities(diagnosis_ret);
	check_kernel(diagnosis_ret);
	check_hooks(diagnosis_ret, listener);
	if (!diagnosis_ret->obstacle)
		check_options(diagnosis_ret, listener);
	check_settings(diagnosis_ret);
	check_tracefs(diagnosis_ret);
}
