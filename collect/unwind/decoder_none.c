#include "collect/unwind/decoder.h"

bool decode_instruction(const uint8_t *bytes, size_t size, uint64_t address,
			struct instruction *instruction_ret)
{
	return false;
}
