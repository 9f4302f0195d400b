/*
 * Puts questions to the symbolizer, one per line of standard input, and answers each on one line.
 *
 *   symbolize BINARY
 *   frames VADDR | source VADDR | types VADDR | global VADDR | vtable VADDR
 *   member OFFSET TYPE | tail CALLER_VADDR CALLEE_VADDR | called VADDR      (numbers in hex)
 */
#include "analyzer/symbolize/symbolizer.h"

enum {
	MODULE = 1
};

static void frames_print(struct symbolizer *symbolizer, uint64_t vaddr)
{
	const struct source_frames *frames = symbolizer_frames(symbolizer, MODULE, vaddr);

	for (const struct source_frame *at = frames->items; at < frames->items + frames->count;
	     at++)
		printf("%s@%s:%u%s", at->function ? at->function->name : "?",
		       lbasename(at->file ?: "?"), at->line, at->is_inlined ? " < " : "");
}

static void reference_print(const struct type_reference *reference)
{
	static const char *const kinds[] = { "-", "pointer", "smart", "out", "value", "bytes" };

	printf("%s%s", reference->is_const ? "const-" : "", kinds[reference->kind]);
	for (const char *const *alias = reference->aliases; alias && *alias; alias++)
		printf(" %s", *alias);
}

static void types_print(struct symbolizer *symbolizer, uint64_t vaddr)
{
	const struct source_frames *frames = symbolizer_frames(symbolizer, MODULE, vaddr);
	const struct source_function *function = frames->items[frames->count - 1].function;
	const struct function_types *types = symbolizer_function_types(symbolizer, function);

	if (!types)
		return;
	printf("%s%s%s: ", function->is_constructor ? "constructor " : "",
	       function->is_destructor ? "destructor " : "", function->signature);
	reference_print(&types->result);
	for (uint32_t i = 0; i < types->parameter_count; i++) {
		printf(", ");
		reference_print(&types->parameters[i]);
	}
}

static void tail_calls_print(struct symbolizer *symbolizer, uint64_t caller, uint64_t callee)
{
	struct code_address missing[TAIL_CALLS_MAX];
	size_t count = symbolizer_tail_calls(symbolizer, (struct code_address){ caller, MODULE },
					     (struct code_address){ callee, MODULE }, missing);

	for (size_t i = 0; i < count; i++) {
		printf(i ? " > " : "");
		frames_print(symbolizer, missing[i].vaddr);
	}
}

static void answer(struct symbolizer *symbolizer, char *line)
{
	const char *question = strsep(&line, " "), *text = "";
	char *rest;
	uint64_t number = strtoull(line ?: "", &rest, 16);

	if (!strcmp(question, "frames"))
		frames_print(symbolizer, number);
	else if (!strcmp(question, "types"))
		types_print(symbolizer, number);
	else if (!strcmp(question, "tail"))
		tail_calls_print(symbolizer, number, strtoull(rest, NULL, 16));
	else if (!strcmp(question, "source"))
		text = symbolizer_source_line(symbolizer, MODULE,
					      symbolizer_frames(symbolizer, MODULE, number)->items);
	else if (!strcmp(question, "global"))
		text = symbolizer_global(symbolizer, MODULE, number);
	else if (!strcmp(question, "vtable"))
		text = symbolizer_vtable_class(symbolizer, MODULE, number);
	else if (!strcmp(question, "member"))
		text = symbolizer_member(symbolizer, MODULE, rest + strspn(rest, " "), number);
	else if (!strcmp(question, "called"))
		text = symbolizer_called_name(symbolizer, (struct code_address){ number, MODULE });
	puts(text ?: "?");
}

int main(int argc, char **argv)
{
	struct binary *binary = argc == 2 ? binary_open(argv[1], NULL) : NULL;
	char line[1024];

	if (!binary) {
		warn_user("usage: symbolize BINARY");
		return 2;
	}

	struct trace_module modules[] = { [MODULE] = { .path = argv[1],
						       .id = *binary_id(binary) } };
	struct trace trace = { .modules = { .items = modules, .count = ARRAY_SIZE(modules) } };
	struct symbolizer *symbolizer = symbolizer_new(&trace, NULL);

	binary_close(binary);
	while (fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		answer(symbolizer, line);
	}
	symbolizer_free(symbolizer);
	return 0;
}
