#include "collect/os/homes.h"

#include <pwd.h>

enum {
	FIRST_PERSONAL_UID = 1000, /* services have lower ones, and homes such as /var/www */
	MAX_HOMES = 1000,
};

/* Reads the file itself: asking a directory server could take seconds. */
void list_home_folders(struct lines *homes_ret)
{
	AUTO_FCLOSE FILE *file = fopen("/etc/passwd", "re");

	for (const struct passwd *user; file && (user = fgetpwent(file));) {
		const char *folder = file_name_of(user->pw_dir);
		bool has_parent = folder - user->pw_dir > 1;

		if (user->pw_uid >= FIRST_PERSONAL_UID && has_parent &&
		    !strcmp(folder, user->pw_name))
			lines_add_once(homes_ret, user->pw_dir, MAX_HOMES);
	}
}
