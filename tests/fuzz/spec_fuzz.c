/* Spec files, as a user's and as a preset. */
#include "collector/spec/spec.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_free char *text = xmemdup(data, size, size + 1);
	struct spec spec = { 0 };

	spec_parse(&spec, "input.spec", size % 2 ? "input" : NULL, text);
	spec_fini(&spec);
	return 0;
}
