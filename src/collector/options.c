/* Options end at the first word that is none, so those of the command are left alone. */
#include "collector/options.h"

#include <getopt.h>
#include <math.h>

#include "collector/presets.h"
#include "common/base/text.h"

static const char usage[] =
	"Usage: refcnt-collect [OPTION]... [--] COMMAND [ARG]...\n"
	"Run COMMAND and record every change of its reference counts, for refcnt-analyze.\n"
	"With no --spec or --preset, all that can be discovered is tracked.\n"
	"\n"
	"  -o, --output FILE        write the trace to FILE (trace.zst); %p is the process id,\n"
	"                           %e the program's name, %t the time, %h the host, %% a %\n"
	"      --spec FILE          track the types that FILE describes; see refcnt-spec(5)\n"
	"      --preset NAME        track a library's types, or malloc, mmap or fd\n"
	"      --discover           track what can be discovered as well as those\n"
	"      --type GLOB          track only types with such a name\n"
	"      --list               print what would be tracked, as a spec, and run nothing\n"
	"      --list-presets       print the names of the presets\n"
	"      --check              report the findings afterwards, and fail if there are any\n"
	"      --suppressions FILE  with --check: leave out what FILE excuses\n"
	"      --wait SECONDS       wait this long for processes that outlive COMMAND (1)\n"
	"      --break OBJECT:N     stop at event N of an object such as thread#2, for a debugger\n"
	"      --checkpoint NAME    mark this moment in a trace that is being recorded; no COMMAND\n"
	"  -h, --help               print this help\n"
	"      --version            print the version\n"
	"\n"
	"It exits as COMMAND did; 125 is its own failure, 126 and 127 that COMMAND could not be run.\n";

static const struct option long_options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "spec", required_argument, NULL, 's' },
	{ "preset", required_argument, NULL, 'p' },
	{ "discover", no_argument, NULL, 'd' },
	{ "type", required_argument, NULL, 't' },
	{ "list", no_argument, NULL, 'l' },
	{ "list-presets", no_argument, NULL, 'L' },
	{ "check", no_argument, NULL, 'c' },
	{ "suppressions", required_argument, NULL, 'S' },
	{ "wait", required_argument, NULL, 'w' },
	{ "break", required_argument, NULL, 'b' },
	{ "checkpoint", required_argument, NULL, 'k' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

static int option_reject(const char *given, bool lacks_value)
{
	const char *names[ARRAY_SIZE(long_options) - 1];
	auto_free char *name =
		xstrndup(given + strspn(given, "-"), strcspn(given + strspn(given, "-"), "="));

	if (lacks_value)
		return fail("%s needs a value", given);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		names[i] = long_options[i].name;

	const char *meant = strlen(name) > 1 ? nearest_word(name, names, ARRAY_SIZE(names)) : NULL;

	if (meant && !strcmp(meant, name) && given[1] == '-')
		return fail("--%s takes no value", name);
	if (meant)
		return fail("cannot use option %s; did you mean --%s?", given, meant);
	return fail("unknown option %s; see refcnt-collect --help", given);
}

static int seconds_parse(const char *text, double *seconds)
{
	char *end;

	*seconds = strtod(text, &end);
	if (end == text || *end || isnan(*seconds) || *seconds < 0)
		return fail("--wait takes a number of seconds, or inf, not '%s'", text);
	return 0;
}

static int option_apply(struct options *options, int option, char *value)
{
	string_vec *lists[] = {
		['s'] = &options->specs, ['p'] = &options->presets, ['t'] = &options->type_globs
	};

	options->is_done = option == 'h' || option == 'V' || option == 'L';
	options->should_check |= option == 'c';
	options->should_list |= option == 'l';
	options->should_discover |= option == 'd';
	switch (option) {
	case 's':
	case 'p':
	case 't':
		vec_push(lists[option], value);
		return 0;
	case 'S':
		vec_push(&options->check_arguments, "--suppressions");
		vec_push(&options->check_arguments, value);
		return access(value, R_OK) ? fail_errno("cannot read %s", value) : 0;
	case 'o':
		options->output = value;
		return 0;
	case 'b':
		options->break_at = value;
		return 0;
	case 'k':
		options->checkpoint = value;
		return 0;
	case 'w':
		return seconds_parse(value, &options->wait_seconds);
	case 'L':
		return presets_print();
	case 'h':
	case 'V':
		fputs(option == 'h' ? usage : "refcnt-collect " REFCNT_VERSION "\n", stdout);
		return 0;
	default:
		return 0;
	}
}

int options_parse(struct options *options, int argc, char **argv)
{
	*options = (struct options){ .output = "trace.zst", .wait_seconds = 1 };
	for (int option, at = optind;
	     !options->is_done &&
	     (option = getopt_long(argc, argv, "+:o:h", long_options, NULL)) != -1;
	     at = optind) {
		if (option == '?' || option == ':')
			return option_reject(argv[at], option == ':');
		if (option_apply(options, option, optarg))
			return -1;
	}
	options->command = argv + optind;
	options->should_discover |= !options->specs.count && !options->presets.count;
	if (options->is_done)
		return 0;
	if (options->checkpoint && *options->command)
		return fail("--checkpoint runs no command: it marks the trace that -o names");
	if (!options->checkpoint && !*options->command)
		return fail("no command to run; see refcnt-collect --help");
	if (options->check_arguments.count && !options->should_check)
		return fail("--suppressions goes with --check, or with refcnt-analyze");
	return 0;
}

static void words_add(string_vec *words, char *option, const string_vec *values)
{
	vec_for_each(value, values) {
		vec_push(words, option);
		vec_push(words, *value);
	}
}

char *options_describe(const struct options *options)
{
	auto_vec string_vec words = { 0 };

	words_add(&words, "--spec", &options->specs);
	words_add(&words, "--preset", &options->presets);
	if (options->should_discover && words.count)
		vec_push(&words, "--discover");
	words_add(&words, "--type", &options->type_globs);
	return shell_join(words.items, words.count);
}
