/* Telling an input's format from its start. */
#pragma once

#include "core/formats/read/read.h"

/*
 * Returns the format to read it as: `wanted`, unless that is INPUT_AUTOMATIC. If we cannot read
 * it, returns INPUT_AUTOMATIC, and an error that says what it is and what to give instead.
 */
enum input_format detect_format(struct slice head, enum input_format wanted, struct error *error);
