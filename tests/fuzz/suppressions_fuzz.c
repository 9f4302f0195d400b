/* Suppression files. */
#include "analyzer/suppress/rules.h"
#include "common/base/text_file.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_free char *text = text_file_read(fuzz_file(data, size), RULES_MAX_FILE_SIZE);
	rule_vec rules = { 0 };

	if (text)
		rules_parse(&rules, "input", text, false);
	rules_fini(&rules);
	return 0;
}
