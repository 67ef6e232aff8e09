/* Helpers around jansson, for the file formats and the JSON outputs. */
#pragma once

#include <jansson.h>

#include "core/util/units.h"

#define AUTO_JSON CLEANUP(json_decrefp)

/* Adds JSON that has sorted keys, and no character that means something in markup. */
void text_add_json(struct text *text, const json_t *value);
void text_add_json_string(struct text *text, const char *string);
void lines_add_json(struct lines *lines, json_t *owned);

json_t *json_printable(const char *string);
json_t *json_lines(const struct lines *lines);
json_t *json_count(uint64_t count);
void json_set_count(json_t *object, const char *key, uint64_t count);
/* A number, or a string where it has decimals or is too large for one. */
json_t *json_weight(uint64_t weight, unsigned decimals);

/* Looks up a path such as "cost.cpu_ns". What is absent, or of another type, is 0 or NULL. */
const json_t *json_at(const json_t *object, const char *path);
const char *json_string_at(const json_t *object, const char *path);
uint64_t json_count_at(const json_t *object, const char *path);
uint64_t json_count_value(const json_t *value);
struct decimal json_weight_at(const json_t *object, const char *path);
