/*
 * Even when linked statically, glibc loads the host's modules for users, host names and character
 * sets. They bring the host's own glibc, and crash unless that is the same version. So the linker
 * sends these calls here, and the static binary loads nothing.
 */
#include <grp.h>
#include <netdb.h>
#include <pwd.h>

#include "core/util/base.h"

/* static.mk finds the names, and gives each to the linker's --wrap. */
#define REPLACE(name) __wrap_##name

static struct passwd *find_user(const char *name, uid_t uid)
{
	AUTO_FCLOSE FILE *file = fopen("/etc/passwd", "re");

	for (struct passwd *user; file && (user = fgetpwent(file));)
		if (name ? !strcmp(user->pw_name, name) : user->pw_uid == uid)
			return user;
	return NULL;
}

struct passwd *REPLACE(getpwnam)(const char *name)
{
	return find_user(name, 0);
}

struct passwd *REPLACE(getpwuid)(uid_t uid)
{
	return find_user(NULL, uid);
}

struct group *REPLACE(getgrgid)(gid_t gid)
{
	AUTO_FCLOSE FILE *file = fopen("/etc/group", "re");

	for (struct group *group; file && (group = fgetgrent(file));)
		if (group->gr_gid == gid)
			return group;
	return NULL;
}

int REPLACE(initgroups)(const char *user, gid_t own_group)
{
	AUTO_FCLOSE FILE *file = fopen("/etc/group", "re");
	AUTO_FREE LIST(gid_t) groups = {};

	list_add(&groups, own_group);
	for (const struct group *group; file && (group = fgetgrent(file));)
		for (char **member = group->gr_mem; *member; member++)
			if (group->gr_gid != own_group && !strcmp(*member, user))
				list_add(&groups, group->gr_gid);
	return setgroups(groups.count, groups.at);
}

void *REPLACE(dlopen)(const char *file, int mode)
{
	return NULL;
}

/* glibc's own way in, which iconv and the locales take. */
void *REPLACE(__libc_dlopen_mode)(const char *file, int mode)
{
	return NULL;
}

/* These are for libxml2's HTTP and FTP clients, which we never call. */
int REPLACE(getaddrinfo)(const char *host, const char *service, const struct addrinfo *hints,
			 struct addrinfo **addresses_ret)
{
	return EAI_FAIL;
}

struct hostent *REPLACE(gethostbyname)(const char *host)
{
	return NULL;
}
