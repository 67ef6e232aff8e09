#include "core/formats/json.h"

static int add_json_piece(const char *piece, size_t length, void *text)
{
	size_t plain_from = 0;

	/* These can only occur inside strings, where an escape means the same. */
	for (size_t i = 0; i < length; i++) {
		if (piece[i] == '<' || piece[i] == '>' || piece[i] == '&' || piece[i] == 0x7f) {
			text_add(text, piece + plain_from, i - plain_from);
			text_printf(text, "\\u%04x", piece[i]);
			plain_from = i + 1;
		}
	}
	text_add(text, piece + plain_from, length - plain_from);
	return 0;
}

void text_add_json(struct text *text, const json_t *value)
{
	json_dump_callback(value, add_json_piece, text,
			   JSON_COMPACT | JSON_SORT_KEYS | JSON_ENSURE_ASCII | JSON_ENCODE_ANY |
				   JSON_REAL_PRECISION(15));
}

void text_add_json_string(struct text *text, const char *string)
{
	AUTO_JSON json_t *value = json_printable(string);

	text_add_json(text, value);
}

void lines_add_json(struct lines *lines, json_t *owned)
{
	struct text text = {};

	text_add_json(&text, owned);
	list_add(lines, text_take(&text));
	json_decref(owned);
}

json_t *json_printable(const char *string)
{
	AUTO_FREE char *printable = printable_copy(string);

	return must_have(json_string(printable));
}

json_t *json_lines(const struct lines *lines)
{
	json_t *array = json_array();

	list_for_each(line, lines)
		json_array_append_new(array, json_string(*line));
	return array;
}

json_t *json_count(uint64_t count)
{
	return json_integer((json_int_t)MIN(count, INT64_MAX));
}

void json_set_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_count(count));
}

json_t *json_weight(uint64_t weight, unsigned decimals)
{
	return decimals || weight > INT64_MAX ? json_string(format_decimal(weight, decimals).text)
					      : json_count(weight);
}

const json_t *json_at(const json_t *object, const char *path)
{
	for (;;) {
		const char *end = strchrnul(path, '.');

		object = json_object_getn(object, path, end - path);
		if (!*end)
			return object;
		path = end + 1;
	}
}

const char *json_string_at(const json_t *object, const char *path)
{
	return json_string_value(json_at(object, path));
}

uint64_t json_count_at(const json_t *object, const char *path)
{
	return json_count_value(json_at(object, path));
}

uint64_t json_count_value(const json_t *value)
{
	return json_integer_value(value) > 0 ? json_integer_value(value) : 0;
}

struct decimal json_weight_at(const json_t *object, const char *path)
{
	struct decimal weight = { json_count_at(object, path), 0 };

	if (json_string_at(object, path))
		decimal_parse(slice_of(json_string_at(object, path)), &weight);
	return weight;
}
