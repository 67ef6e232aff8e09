#include "core/formats/read/terminal.h"

bool joins_frames(struct slice line)
{
	for (size_t i = 0; i + 1 < line.length; i++)
		if (line.at[i] == ';' && !is_blank(line.at[i + 1]))
			return true;
	return false;
}

bool is_prompt(struct slice line)
{
	struct slice rest = line, word = slice_take_word(&rest);

	/* A virtual environment's name comes first. */
	if (slice_starts(word, "(") && slice_ends(word, ")"))
		word = slice_take_word(&rest);

	bool names_host = slice_find(word, "@") && word.at[0] != '@';
	struct slice second = slice_take_word(&rest), third = slice_take_word(&rest);

	return (slice_matches(word, "$ % ❯ ➜ [sudo] ```*") ||
		((names_host || slice_matches(word, "~* /* bash-* sh-*")) &&
		 slice_matches(word, "*$ *#")) ||
		(names_host &&
		 (slice_matches(second, "*$ *# *%") || slice_matches(third, "$ # %")))) &&
	       !joins_frames(line);
}
