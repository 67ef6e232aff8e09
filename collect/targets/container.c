/* Every runtime names a container's cgroup after its id. Only the runtime knows its name. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect/targets/cgroup.h"

enum {
	ID_DIGITS = 64,
	LEAST_ID_DIGITS = 4,
	SHORT_ID_DIGITS = 12,
	POD_UID_LENGTH = 36,
	RUNTIME_PATIENCE_MS = 10000,
	MAX_LISTED = 5,
};

#define HEX_DIGITS "0123456789abcdef"

/* Such as ID, docker-ID.scope, libpod-ID.scope or cri-containerd-ID.scope; not their monitors. */
static bool holds_container(const char *name, const char *id)
{
	const char *found = strstr(name, id);

	return found && (found == name || strchr("-:", found[-1])) &&
	       strspn(found, HEX_DIGITS) == ID_DIGITS && !strstr(name, "conmon");
}

/* podUID, or with systemd kubepods-burstable-podUID.slice, where the UID has underscores. */
static bool holds_pod(const char *name, const char *uid)
{
	AUTO_FREE char *spelled = format_string("pod%s", uid);

	if (strstr(name, spelled))
		return true;
	for (char *dash = spelled; (dash = strchr(dash, '-'));)
		*dash = '_';
	return strstr(name, spelled);
}

/* containerd's own clients choose any id, and its cgroup is /NAMESPACE/ID. */
static bool has_name(const char *name, const char *wanted)
{
	return !strcmp(name, wanted);
}

/* Stays empty if the command is missing or does not answer. */
static void read_answer(const char *const *command, struct text *answer)
{
	posix_spawn_file_actions_t actions;
	char block[1024];
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

	bool started =
		!posix_spawnp(&pid, command[0], &actions, NULL, (char *const *)command, environ);

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	for (ssize_t size;
	     answer->length < sizeof(block) * 64 &&
	     poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, RUNTIME_PATIENCE_MS) > 0 &&
	     (size = read(ends[0], block, sizeof(block))) > 0;)
		text_add(answer, block, size);
	close(ends[0]);
	if (started) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
	}
}

static void ask_runtimes(const char *name, struct cgroups *found)
{
	AUTO_FREE char *whole_name = format_string("^%s$", name);
	const char *const commands[][7] = {
		{ "docker", "container", "inspect", "--format", "{{.Id}}", name },
		{ "podman", "container", "inspect", "--format", "{{.Id}}", name },
		{ "nerdctl", "container", "inspect", "--format", "{{.ID}}", name },
		{ "crictl", "ps", "--quiet", "--name", whole_name },
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands) && !found->count && *name != '-'; i++) {
		AUTO_TEXT struct text answer = {};

		read_answer(commands[i], &answer);
		for (char *rest = answer.at, *id; (id = strsep(&rest, "\n"));) {
			CLEANUP(cgroups_free) struct cgroups one = {};

			if (strspn(id, HEX_DIGITS) == ID_DIGITS)
				cgroups_search(holds_container, id, &one);
			while (one.count)
				list_add(found, one.at[--one.count]);
		}
	}
}

bool container_find(const char *name, struct cgroup *cgroup_ret, struct error *error)
{
	/* kubectl shows ids as containerd://ID. */
	const char *id = strstr(name, "://") ? strstr(name, "://") + strlen("://") : name;
	size_t digits = slice_is_hex(slice_of(id)) ? strlen(id) : 0;
	CLEANUP(cgroups_free) struct cgroups found = {};
	AUTO_TEXT struct text listed = {};

	if (digits >= SHORT_ID_DIGITS)
		cgroups_search(holds_container, id, &found);
	else if (strlen(id) == POD_UID_LENGTH && strspn(id, HEX_DIGITS "-") == POD_UID_LENGTH)
		cgroups_search(holds_pod, id, &found);
	/* A name such as "cafe" goes before an id that begins so. */
	if (!found.count)
		ask_runtimes(id, &found);
	if (!found.count && digits >= LEAST_ID_DIGITS)
		cgroups_search(holds_container, id, &found);
	if (!found.count)
		cgroups_search(has_name, id, &found);
	if (!found.count)
		return fail(
			error,
			"no running container is known as '%s'; give an id from `docker ps`, `podman ps` or `crictl ps`, or its cgroup with --cgroup",
			name);
	if (found.count == 1) {
		*cgroup_ret = found.at[--found.count];
		return true;
	}
	for (size_t i = 0; i < MIN(found.count, MAX_LISTED); i++)
		text_printf(&listed, "%s%s", i ? ", " : "", found.at[i].folder);
	return fail(
		error,
		"%zu containers match '%s': %s; give more of the id, or one of these with --cgroup",
		found.count, name, listed.at);
}
