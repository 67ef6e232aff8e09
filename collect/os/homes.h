/* The home folders of this machine's people, wherever they are kept. */
#pragma once

#include "core/util/text.h"

void list_home_folders(struct lines *homes_ret);
