#include "analyzer/cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <regex.h>

#include "common/base/text.h"

enum {
	FIRST_LONG_CODE = 256,
	MAX_LISTED_CANDIDATES = 12,
};

static const struct option_spec {
	const char *name;
	const char *argument;
	const char *help;
	char letter;
	bool repeats;
} specs[OPTION_COUNT] = {
	[OPTION_FORMAT] = { "format", "FORMAT", .help = "", .letter = 'f' },
	[OPTION_OUTPUT] = { "output", "FILE", .help = "write to FILE, replacing it only on success",
			    .letter = 'o' },
	[OPTION_OBJECT] = { "object", "OBJECT", .help = "only this object" },
	[OPTION_FINDING] = { "finding", "N", .help = "only the finding with this number" },
	[OPTION_TYPE] = { "type", "GLOB", .help = "only objects of this type", .letter = 't',
			  .repeats = true },
	[OPTION_PROCESS] = { "process", "PROCESS", .help = "only this process: number, pid or name",
			     .letter = 'p', .repeats = true },
	[OPTION_MODULE] = { "module", "GLOB", .help = "only stacks that pass through this module",
			    .repeats = true },
	[OPTION_FUNCTION] = { "function", "GLOB",
			      .help = "only stacks that pass through this function",
			      .repeats = true },
	[OPTION_BYSTANDERS] = { "bystanders", NULL,
				.help = "include shells, compilers and other tools" },
	[OPTION_OPEN] = { "open", NULL,
			  .help = "include what is alive in processes that did not exit" },
	[OPTION_SUPPRESSIONS] = { "suppressions", "FILE",
				  .help = "leave out what the rules in FILE match", .letter = 's',
				  .repeats = true },
	[OPTION_NO_PRESET_SUPPRESSIONS] = { "no-preset-suppressions", NULL,
					    .help = "show what libraries keep on purpose" },
	[OPTION_NO_STALE_WARNINGS] = { "no-stale-warnings", NULL,
				       .help = "say nothing of rules that match nothing" },
	[OPTION_STACKS] = { "stacks", NULL, .help = "print whole stacks", .letter = 'v' },
	[OPTION_ARGUMENTS] = { "arguments", NULL,
			       .help = "show programs' arguments in HTML, SARIF and JUnit too" },
	[OPTION_UNPAIRED] = { "unpaired", NULL, .help = "hide gets and puts that pair up" },
	[OPTION_INVERT] = { "invert", NULL, .help = "start from the get or put, not from main" },
	[OPTION_BALANCED] = { "balanced", NULL,
			      .help = "unfold branches whose gets and puts pair up" },
	[OPTION_SORT] = { "sort", "COLUMN", .help = "order the rows by this column" },
	[OPTION_LIMIT] = { "limit", "N", .help = "print at most N entries; 0 for all",
			   .letter = 'n' },
	[OPTION_FROM] = { "from", "CHECKPOINT",
			  .help = "name or number; the default is the first" },
	[OPTION_TO] = { "to", "CHECKPOINT",
			.help = "name, number or 'end'; the default is the last" },
	[OPTION_FILE] = { "file", "FILE", .help = "read the query from FILE; - is standard input" },
	[OPTION_PROBES] = { "probes", NULL, .help = "list every probe" },
	[OPTION_SKIP] = { "skip", "REGEX",
			  .help = "functions that match are wrappers: blame their callers",
			  .repeats = true },
	[OPTION_DEBUG_DIR] = { "debug-dir", "DIR",
			       .help = "also look for binaries and debug info in DIR",
			       .repeats = true },
	[OPTION_DEBUGINFOD] = { "debuginfod", NULL,
				.help = "fetch debug info from $DEBUGINFOD_URLS" },
	[OPTION_NO_CACHE] = { "no-cache", NULL, .help = "neither use nor keep a cached load" },
	[OPTION_COLOR] = { "color", "WHEN", .help = "auto (default), always or never" },
	[OPTION_HELP] = { "help", NULL, .help = "print this help", .letter = 'h' },
};

static const char *const format_names[FORMAT_COUNT] = {
	"text", "json", "csv", "sarif", "junit", "folded", "dot", "html",
};

const char *option_name(enum option_id id)
{
	return specs[id].name;
}

static char *words_join(const char *const *words, size_t count)
{
	char *list = xstrdup("");

	for (size_t i = 0; i < MIN(count, MAX_LISTED_CANDIDATES); i++)
		list = reconcat(list, list, i ? ", " : "", words[i], NULL);
	return reconcat(list, list, count > MAX_LISTED_CANDIDATES ? ", ..." : "", NULL);
}

/* A name from a trace may hold any bytes, and must not drive the terminal. Returns TEXT. */
static char *invisible_bytes_mask(char *text)
{
	for (char *at = text; *at;) {
		struct character c = character_at(at);

		if (!character_is_visible(c))
			memset(at, '?', c.size);
		at += c.size;
	}
	return text;
}

int fail_unknown(const char *what, const char *word, const char *const *candidates, size_t count)
{
	const char *nearest = nearest_word(word, candidates, count);
	auto_free char *offer =
		invisible_bytes_mask(nearest ? xstrdup(nearest) : words_join(candidates, count));

	if (nearest)
		return fail("no %s '%s'; did you mean '%s'?", what, word, offer);
	return fail("no %s '%s'; %s%s", what, word, count ? "choose from " : "there is none",
		    offer);
}

int choice_parse(const char *what, const char *word, const char *const *choices, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strcasecmp(word, choices[i]))
			return (int)i;
	return fail_unknown(what, word, choices, count);
}

static size_t formats_list(const struct command *command, const char *names[FORMAT_COUNT])
{
	size_t count = 0;

	for (int format = 0; format < FORMAT_COUNT; format++)
		if (command->formats & BIT(format))
			names[count++] = format_names[format];
	return count;
}

static bool command_takes(const struct command *command, enum option_id id)
{
	if (id == OPTION_FORMAT)
		return __builtin_popcount(command->formats) > 1;
	return id == OPTION_HELP || command->options & BIT(id);
}

void options_print_help(const struct command *command)
{
	const char *names[FORMAT_COUNT];
	auto_free char *formats = words_join(names, formats_list(command, names));

	printf("Usage: refcnt-analyze %s [OPTION]... %s\n\n%s\n\nOptions:\n", command->name,
	       command->operands, command->details);
	for (int id = 0; id < OPTION_COUNT; id++) {
		const struct option_spec *spec = &specs[id];

		if (!command_takes(command, id))
			continue;

		int width = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");

		width += printf("--%s %s", spec->name, spec->argument ?: "");
		printf("%*s%s\n", MAX(31 - width, 1), "",
		       id == OPTION_FORMAT ? formats : spec->help);
	}
}

static int option_identify(int code)
{
	for (int id = 0; id < OPTION_COUNT; id++)
		if (code == FIRST_LONG_CODE + id || (code && code == specs[id].letter))
			return id;
	return -1;
}

static int fail_bad_option(const struct command *command, int code, const char *typed)
{
	const char *name = typed + strspn(typed, "-");
	auto_free char *word = xstrndup(name, strcspn(name, "="));
	int id = option_identify(optopt);
	const char *names[OPTION_COUNT];
	size_t count = 0;

	if (id >= 0)
		return fail("--%s takes %s value", specs[id].name, code == ':' ? "a" : "no");
	if (optopt)
		return fail("no option '-%c'; see refcnt-analyze %s --help", optopt, command->name);
	for (id = 0; id < OPTION_COUNT; id++)
		if (command_takes(command, id))
			names[count++] = specs[id].name;

	const char *nearest = nearest_word(word, names, count);

	if (nearest)
		return fail("no option '%s'; did you mean '--%s'?", typed, nearest);
	return fail("no option '%s'; see refcnt-analyze %s --help", typed, command->name);
}

static int options_scan(struct options *options, int argc, char **argv)
{
	struct option table[OPTION_COUNT + 1] = { 0 };
	char letters[2 * OPTION_COUNT + 3] = "-:";
	char *end = letters + strlen(letters);
	int code;

	for (int id = 0; id < OPTION_COUNT; id++) {
		table[id] = (struct option){ specs[id].name, specs[id].argument != NULL, NULL,
					     FIRST_LONG_CODE + id };
		if (specs[id].letter)
			end += sprintf(end, "%c%s", specs[id].letter,
				       specs[id].argument ? ":" : "");
	}
	while ((code = getopt_long(argc, argv, letters, table, NULL)) != -1) {
		int id = option_identify(code);

		if (code == 1)
			vec_push(&options->operands, optarg);
		else if (id < 0)
			return fail_bad_option(options->command, code, argv[optind - 1]);
		else if (!command_takes(options->command, id))
			return fail("%s takes no --%s", options->command->name, specs[id].name);
		else if (specs[id].argument && !specs[id].repeats && option_is_set(options, id))
			return fail("--%s is given twice", specs[id].name);
		else
			vec_push(&options->values[id], optarg ?: "");
	}
	vec_append(&options->operands, argv + optind, argc - optind);
	return 0;
}

static int number_parse(const struct options *options, enum option_id id, int64_t least,
			int64_t *number)
{
	const char *text = option_value(options, id);
	char *end;

	if (!text)
		return 0;
	errno = 0;
	*number = strtoll(text, &end, 10);
	if (errno || end == text || *end || *number < least)
		return fail("--%s takes a whole number from %ld up, not '%s'", specs[id].name,
			    least, text);
	return 0;
}

/* The one that the output file's extension names, or else the command's first. */
static enum format format_default(const struct options *options)
{
	const char *dot = strrchr(option_value(options, OPTION_OUTPUT) ?: "", '.');

	for (int format = 0; dot && format < FORMAT_COUNT; format++)
		if (options->command->formats & BIT(format) &&
		    !strcasecmp(dot + 1, format == FORMAT_JUNIT ? "xml" : format_names[format]))
			return format;
	return __builtin_ctz(options->command->formats);
}

static int format_parse(struct options *options)
{
	const char *word = option_value(options, OPTION_FORMAT);
	const char *names[FORMAT_COUNT];
	size_t count = formats_list(options->command, names);

	options->format = format_default(options);
	if (!word)
		return 0;

	auto_free char *what = xasprintf("%s format", options->command->name);

	if (choice_parse(what, word, names, count) < 0)
		return -1;
	options->format = choice_parse(what, word, format_names, FORMAT_COUNT);
	return 0;
}

static int patterns_check(const string_vec *patterns)
{
	vec_for_each(pattern, patterns) {
		regex_t regex;
		char reason[128];
		int error = regcomp(&regex, *pattern, REG_EXTENDED);

		if (error) {
			regerror(error, &regex, reason, sizeof(reason));
			return fail("--skip '%s': %s", *pattern, reason);
		}
		regfree(&regex);
	}
	return 0;
}

int options_parse(struct options *options, const struct command *command, int argc, char **argv)
{
	static const char *const colors[] = { "auto", "always", "never" };

	*options = (struct options){ .command = command, .limit = -1 };
	if (options_scan(options, argc, argv) || format_parse(options) ||
	    number_parse(options, OPTION_LIMIT, 0, &options->limit) ||
	    number_parse(options, OPTION_FINDING, 1, &options->finding) ||
	    patterns_check(&options->values[OPTION_SKIP]))
		return -1;

	const char *color = option_value(options, OPTION_COLOR) ?: "auto";

	return choice_parse("--color value", color, colors, ARRAY_SIZE(colors)) < 0 ? -1 : 0;
}

void options_fini(struct options *options)
{
	vec_fini(&options->operands);
	for (int id = 0; id < OPTION_COUNT; id++)
		vec_fini(&options->values[id]);
}
