/* Finds the same service on both sides of a comparison, and in all of their runs. */
#pragma once

#include "core/profile/profile.h"

/* Gives it one id throughout, though tests often give it another port on each run. */
void pair_services(struct profile *comparison);
