#include "collect/raw/following.h"

void raw_following_free(struct raw_following *following)
{
	free(following->leads.at);
	free(following->sessions.at);
	hashmap_free(&following->session_of_inode);
	hashmap_free(&following->lock_owner_of_pid);
	hashmap_free(&following->drops_of_listener);
	names_free(&following->programs);
}

void raw_following_start_over(struct raw_following *following,
			      const struct descriptors *descriptors)
{
	following->sessions.count = 0;
	hashmap_free(&following->session_of_inode);
	list_for_each(record, &descriptors->list)
		if (record->drops)
			hashmap_set(&following->drops_of_listener, record->inode, record->drops);
}

const struct raw_session *raw_session_of(const struct raw_following *following, uint64_t inode)
{
	uint32_t number = hashmap_get(&following->session_of_inode, inode);

	return number ? &following->sessions.at[number - 1] : NULL;
}
