/*
 * A spec is an INI file. Each section is a type, and each key either lists its functions of one
 * role (spec_value.c) or describes its layout (spec_keys.c):
 *
 *	[widget]
 *	count = widget.refs
 *	put = widget_unref,
 *	      widget_drop(arg2) if arg1 != 0
 *
 * inih splits lines into keys and values, but it reads an indented line as a continuation, and has
 * a short line buffer. So it is fed by line_read, which strips comments and indentation, and hands
 * over a long or continued value in pieces. For the key above, inih sees:
 *
 *	put = widget_unref,
 *	more=widget_drop(arg2) if arg1 != 0
 *
 * on_value joins the pieces, and remembers the line of each for messages. key_finish parses the
 * whole value when the next key begins. Only the first mistake in a file is reported.
 */
#include "collector/spec/spec.h"

#include <ctype.h>
#include <ini.h>
#include <stdarg.h>

#include "collector/spec/spec_keys.h"
#include "common/base/map.h"
#include "common/base/text_file.h"

enum {
	PIECE_SIZE = 160,
};

struct parser {
	struct spec *spec;
	const char *path;
	const char *at, *end;	     /* what is left of the text */
	const char *rest, *rest_end; /* what is left of the line */
	int line;
	bool continues; /* the last line ended in a comma */
	bool is_piece;	/* inih has just been given more of the current value */
	bool has_failed;
	char *key;
	VEC(char) value;
	int key_line;
	VEC(struct piece {
		size_t offset; /* in the value */
		int line;
	})
	pieces;
	int given_lines[SPEC_KEY_COUNT]; /* where this section has each key, or 0 */
	size_t first_type;
};

static int mistake(struct parser *parser, int line, const char *format, ...) PRINTF_LIKE(3, 4);

static int mistake(struct parser *parser, int line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	auto_free char *text = xvasprintf(format, args);
	va_end(args);

	if (!parser->has_failed)
		warn_user("%s:%d: %s", parser->path, line, text);
	parser->has_failed = true;
	return -1;
}

const char *role_name(unsigned role)
{
	static const char *const names[] = { "new",	"init",		"get",	     "put",
					     "free",	"tags",		"holders",   "keepers",
					     "helpers", "deallocators", "complaints" };

	return names[role];
}

bool spec_has_role(const struct spec_type *type, unsigned role)
{
	vec_for_each(call, &type->calls)
		if (call->role == role)
			return true;
	return false;
}

bool spec_is_helpers(const struct spec_type *type)
{
	vec_for_each(call, &type->calls)
		if (!role_is_typeless(call->role))
			return false;
	return type->calls.count && type->count_source != COUNT_GIVEN;
}

/* The line on which the next word of the value stands. */
static int scanner_line(const struct parser *parser, struct scanner *in)
{
	scan_is_done(in);

	size_t next = vec_partition(&parser->pieces, parser->value.items + it->offset <= in->at);

	return parser->pieces.items[next - 1].line;
}

static void read_calls(struct parser *parser, struct scanner *in, struct spec_type *type,
		       unsigned role)
{
	do {
		int line = scanner_line(parser, in);
		struct spec_call call = scan_call(in, role);

		call.line = line;
		if (role != ROLE_TAGS && call.given_facts)
			type->layout.flags |= TYPE_SIZED;
		vec_push(&type->calls, call);
		scan_accept(in, ",");
	} while (!scan_is_done(in));
}

static void key_reject(struct parser *parser)
{
	const char *known[SPEC_ROLE_COUNT + SPEC_KEY_COUNT];

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		known[i] = i < SPEC_ROLE_COUNT ? role_name(i) : spec_keys[i - SPEC_ROLE_COUNT].name;

	const char *meant = nearest_word(parser->key, known, ARRAY_SIZE(known));

	if (!strcasecmp(parser->key, "include") || !strcasecmp(parser->key, "automatic"))
		mistake(parser, parser->key_line, "'%s' must come before the first section",
			parser->key);
	else if (meant)
		mistake(parser, parser->key_line, "unknown key '%s'; did you mean '%s'?",
			parser->key, meant);
	else
		mistake(parser, parser->key_line, "unknown key '%s'; refcnt-spec(5) lists the keys",
			parser->key);
}

static void type_key_read(struct parser *parser, struct scanner *in, struct spec_type *type)
{
	for (unsigned role = 0; role < SPEC_ROLE_COUNT; role++) {
		if (!strcasecmp(parser->key, role_name(role))) {
			read_calls(parser, in, type, role);
			return;
		}
	}
	for (size_t i = 0; i < SPEC_KEY_COUNT; i++) {
		const struct spec_key *key = &spec_keys[i];

		if (strcasecmp(parser->key, key->name) != 0)
			continue;
		if (parser->given_lines[i])
			mistake(parser, parser->key_line, "[%s] already has '%s', on line %d",
				type->name, key->name, parser->given_lines[i]);
		parser->given_lines[i] = parser->key_line;
		if (!strcmp(key->name, "count"))
			type->count_line = parser->key_line;
		key->read(in, type);
		return;
	}
	key_reject(parser);
}

static void file_key_read(struct parser *parser, struct scanner *in, struct spec_file *file)
{
	if (!strcasecmp(parser->key, "automatic")) {
		file->is_on_request = !scan_yes_or_no(in);
	} else if (!strcasecmp(parser->key, "include")) {
		for (size_t length; (length = strcspn(in->at += strspn(in->at, ", \t"), ", \t"));
		     in->at += length)
			vec_push(&file->includes,
				 { xstrndup(in->at, length), scanner_line(parser, in) });
	} else {
		mistake(parser, parser->key_line,
			"'%s' comes before any section; begin with the type's name, as in [widget]",
			parser->key);
	}
}

static void key_finish(struct parser *parser)
{
	if (!parser->key)
		return;
	vec_push(&parser->value, '\0');

	struct scanner in = { .at = parser->value.items };

	if (parser->spec->types.count > parser->first_type)
		type_key_read(parser, &in, vec_last(&parser->spec->types));
	else
		file_key_read(parser, &in, vec_last(&parser->spec->files));
	if (!scan_is_done(&in))
		in.error = "nothing more";
	if (in.error && *in.at)
		mistake(parser, scanner_line(parser, &in), "%s: expected %s at '%.40s'",
			parser->key, in.error, in.at);
	else if (in.error)
		mistake(parser, scanner_line(parser, &in), "%s: expected %s", parser->key,
			in.error);
	free(take(parser->key));
	parser->value.count = parser->pieces.count = 0;
}

static int on_value(void *context, const char *section, const char *key, const char *value)
{
	struct parser *parser = context;

	(void)section;
	if (!parser->is_piece) {
		key_finish(parser);
		parser->key = xstrdup(key);
		parser->key_line = parser->line;
	}
	if (parser->value.count)
		vec_push(&parser->value, ' ');
	vec_push(&parser->pieces, { parser->value.count, parser->line });
	/* Other INI dialects quote their values, and no value here has a use for a quote. */
	for (; *value; value++)
		vec_push(&parser->value, *value == '"' || *value == '\'' ? ' ' : *value);
	return true;
}

static void trim(const char **start, const char **end)
{
	while (*start < *end && isspace((unsigned char)**start))
		++*start;
	while (*end > *start && isspace((unsigned char)(*end)[-1]))
		--*end;
}

/* inih would neither report an empty section nor keep a long name, so sections are taken here. */
static void section_begin(struct parser *parser, const char *start, const char *end)
{
	key_finish(parser);
	memset(parser->given_lines, 0, sizeof(parser->given_lines));
	if (end[-1] != ']') {
		mistake(parser, parser->line, "expected ']' at the end of the line");
		return;
	}
	start++, end--;
	trim(&start, &end);

	auto_free char *name = xstrndup(start, end - start);

	if (!*name || strchr(name, '#'))
		mistake(parser, parser->line, "a section needs a type's name, without '#'");
	if (parser->spec->types.count >= 1000)
		mistake(parser, parser->line, "more than 1000 sections");
	for (size_t i = parser->first_type; i < parser->spec->types.count; i++)
		if (!strcmp(parser->spec->types.items[i].name, name))
			mistake(parser, parser->line, "[%s] is already on line %d", name,
				parser->spec->types.items[i].line);
	vec_push(&parser->spec->types,
		 { .name = take(name),
		   .file = parser->path,
		   .line = parser->line,
		   .layout = { .immortal_min = 1,
			       .flags = vec_last(&parser->spec->files)->preset ? TYPE_PRESET
									       : 0 } });
}

/* Leaves in `rest` the next line, without its comment and the space around it. */
static void line_take(struct parser *parser)
{
	const char *start = parser->at, *end = start, *comment = NULL;

	for (; end < parser->end && *end != '\n'; end++)
		if (!comment && (*end == '#' || *end == ';') &&
		    (end == start || isspace((unsigned char)end[-1])))
			comment = end;
	parser->at = end + (end < parser->end);
	parser->line++;
	parser->rest = start;
	parser->rest_end = comment ?: end;
	trim(&parser->rest, &parser->rest_end);
}

static bool starts_with_key(const char *start, const char *end)
{
	while (start < end && (isalpha((unsigned char)*start) || *start == '-'))
		start++;
	trim(&start, &end);
	return start < end &&
	       (*start == '=' || (*start == ':' && (end - start < 2 || start[1] != ':')));
}

static char *line_read(char *buffer, int size, void *context)
{
	struct parser *parser = context;

	parser->is_piece = parser->rest < parser->rest_end;
	while (parser->rest == parser->rest_end && parser->at < parser->end &&
	       !parser->has_failed) {
		line_take(parser);
		if (parser->rest == parser->rest_end)
			continue;
		parser->is_piece =
			parser->continues && !starts_with_key(parser->rest, parser->rest_end);
		parser->continues = parser->rest_end[-1] == ',';
		if (*parser->rest == '[') {
			section_begin(parser, parser->rest, parser->rest_end);
			parser->rest = parser->rest_end;
		} else if (!parser->is_piece && !starts_with_key(parser->rest, parser->rest_end)) {
			mistake(parser, parser->line,
				"expected [TYPE] or KEY = VALUE; to continue a list, end its line with a comma");
		}
	}
	if (parser->rest == parser->rest_end || parser->has_failed)
		return NULL;

	size_t length = MIN(parser->rest_end - parser->rest, PIECE_SIZE);

	while (length && parser->rest + length < parser->rest_end &&
	       !strchr(", \t", parser->rest[length - 1]))
		length--;
	if (!length) {
		mistake(parser, parser->line, "a name is longer than %d bytes; shorten it with *",
			PIECE_SIZE);
		return NULL;
	}
	snprintf(buffer, size, "%s%.*s\n", parser->is_piece ? "more=" : "", (int)length,
		 parser->rest);
	parser->rest += length;
	return buffer;
}

static void type_check(struct parser *parser, struct spec_type *type)
{
	struct probe_type *layout = &type->layout;
	bool has_get = spec_has_role(type, ROLE_GET), has_put = spec_has_role(type, ROLE_PUT);
	bool has_birth = spec_has_role(type, ROLE_NEW) || spec_has_role(type, ROLE_INIT);
	bool has_end = has_put || spec_has_role(type, ROLE_FREE);

	if (type->count_source != COUNT_GIVEN && !has_end && !spec_is_helpers(type))
		mistake(parser, type->line,
			"[%s] needs put, free or count: nothing would ever release its objects",
			type->name);
	else if (type->count_source != COUNT_GIVEN && has_end && !has_get && !has_birth)
		mistake(parser, type->line,
			"[%s] needs new, init, get or count: nothing would ever take a reference",
			type->name);
	if (layout->count_shift + layout->count_bits > (layout->count_width ?: 4) * 8)
		mistake(parser, type->line, "[%s] has bits beyond the width of its count",
			type->name);
	if (layout->flags & (TYPE_HANDLE | TYPE_SIZED) && type->count_source == COUNT_GIVEN)
		mistake(parser, type->line,
			"[%s] cannot have a count as well as a handle or size=", type->name);
	if (layout->flags & (TYPE_HANDLE | TYPE_SIZED) ||
	    (!has_get && type->count_source == COUNT_INFERRED))
		type->count_source = COUNT_ABSENT;
	if (!has_get && type->count_source == COUNT_ABSENT)
		layout->flags |= TYPE_PAIR | TYPE_DIES_AT_ZERO;
	vec_for_each(call, &type->calls)
		if (layout->handle_width == 4 && call->subject.loads && !call->subject.width)
			call->subject.width = 4;
}

int spec_parse(struct spec *spec, const char *path, const char *preset, const char *text)
{
	auto_free char *plain = text_copy_plain(text, strlen(text));
	size_t size = strlen(plain);

	vec_push(&spec->files,
		 { .path = xstrdup(path), .preset = preset ? xstrdup(preset) : NULL });
	spec->hash = hash_string(preset ?: path, hash_bytes(plain, size, spec->hash));

	struct parser parser = { .spec = spec,
				 .path = vec_last(&spec->files)->path,
				 .at = plain,
				 .end = plain + size,
				 .first_type = spec->types.count };

	if (ini_parse_stream(line_read, &parser, on_value, &parser))
		mistake(&parser, parser.line, "expected [TYPE] or KEY = VALUE");
	key_finish(&parser);
	for (size_t i = parser.first_type; i < spec->types.count; i++)
		type_check(&parser, &spec->types.items[i]);
	if (spec->types.count == parser.first_type && !vec_last(&spec->files)->includes.count)
		mistake(&parser, 1,
			"the spec names no type; begin one with a line such as [widget]");
	vec_fini(&parser.value);
	vec_fini(&parser.pieces);
	return parser.has_failed ? -1 : 0;
}

void spec_drop_last(struct spec *spec)
{
	struct spec_file *file = &spec->files.items[--spec->files.count];

	while (spec->types.count && vec_last(&spec->types)->file == file->path) {
		struct spec_type *type = &spec->types.items[--spec->types.count];

		vec_for_each(call, &type->calls)
			free(call->name);
		vec_fini(&type->calls);
		free(type->name);
		free(type->record);
		free(type->member);
		free(type->required_symbol);
	}
	free(file->path);
	free(file->preset);
	vec_for_each(include, &file->includes)
		free(include->preset);
	vec_fini(&file->includes);
}

void spec_fini(struct spec *spec)
{
	while (spec->files.count)
		spec_drop_last(spec);
	vec_fini(&spec->files);
	vec_fini(&spec->types);
}

char *spec_file_suppressions(const struct spec_file *preset)
{
	auto_free char *path = xasprintf(
		"%.*s.supp", (int)(strlen(preset->path) - strlen(SPEC_SUFFIX)), preset->path);

	return access(path, F_OK) ? NULL : text_file_read(path, SPEC_MAX_SIZE / 4);
}
