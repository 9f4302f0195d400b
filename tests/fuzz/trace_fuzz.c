/* A trace file as it is on disk: frame headers, and recovery from damage. */
#include "fuzz.h"
#include "replay.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	replay_checked(fuzz_file(data, size));
	return 0;
}
