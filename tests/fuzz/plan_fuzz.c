/* A module as the planner reads it: its ELF structure, DWARF, unwind tables and machine code. */
#include "../plan_checked.h"
#include "fuzz.h"

enum {
	WINDOW = 24, /* bytes */
};

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* An ELF file is full of offsets, so bytes are changed in place and never inserted. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	if (size <= WINDOW)
		return LLVMFuzzerMutate(data, size, max_size);
	LLVMFuzzerMutate(data + seed % (size - WINDOW), WINDOW, WINDOW);
	return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct plan plan;

	if (plan_checked(
		    &plan, fuzz_file(data, size),
		    "[named]\nnew = conn_new\nget = conn_get\nput = conn_put\nfree = *_free\n"))
		plan_fini(&plan);
	return 0;
}
