#include "collect/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

bool read_small_file(const char *path, struct text *text_ret)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char block[4096];

	text_cut(text_ret, 0);
	for (ssize_t size; fd >= 0 && (size = read(fd, block, sizeof(block))) > 0;)
		text_add(text_ret, block, size);
	return text_ret->length;
}

bool read_number_file(const char *path, long *number_ret)
{
	AUTO_TEXT struct text text = {};

	if (!read_small_file(path, &text))
		return false;
	*number_ret = strtol(text.at, NULL, 10);
	return true;
}

void list_numbered_entries(const char *folder, struct ids *ids)
{
	DIR *entries = opendir(folder);
	uint64_t id;

	if (!entries)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));)
		if (slice_to_number(slice_of(entry->d_name), &id))
			list_add(ids, (pid_t)id);
	closedir(entries);
}

bool give_to_invoking_user(int fd)
{
	const char *user = getenv("SUDO_UID"), *group = getenv("SUDO_GID");

	return user && group && !geteuid() &&
	       !fchown(fd, strtoul(user, NULL, 10), strtoul(group, NULL, 10));
}
