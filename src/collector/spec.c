/*
 * inih splits a spec into sections, keys and values. It is fed through a reader that numbers the
 * lines, takes away the indentation that inih would read as a continuation, and passes a long or
 * continued value in pieces that fit inih's line.
 */
#include "collector/spec.h"

#include <ctype.h>
#include <ini.h>
#include <stdarg.h>

#include "collector/spec_value.h"
#include "common/map.h"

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
	static const char *const names[] = { "new",  "init",	"get",	   "put",	  "free",
					     "tags", "holders", "helpers", "deallocators" };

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
		if (call->role < ROLE_HELPER)
			return false;
	return type->calls.count && type->count_source != COUNT_GIVEN;
}

static void read_calls(struct scanner *in, struct spec_type *type, unsigned role, int line)
{
	do {
		struct spec_call call = scan_call(in, role);

		call.line = line;
		if (role != ROLE_TAGS && call.given_facts)
			type->layout.flags |= TYPE_SIZED;
		vec_push(&type->calls, call);
		scan_accept(in, ",");
	} while (!scan_is_done(in));
}

static bool read_flag(struct scanner *in)
{
	if (scan_accept(in, "yes") || scan_accept(in, "true"))
		return true;
	if (!scan_accept(in, "false"))
		scan_expect(in, "no", "yes or no");
	return false;
}

static void read_offset(struct scanner *in, struct spec_type *type)
{
	type->layout.count_offset = (int32_t)scan_number(in, -4096, 1 << 24, "an offset in bytes");
	type->has_offset = true;
	type->count_source = COUNT_GIVEN;
}

static void read_count(struct scanner *in, struct spec_type *type)
{
	if (scan_accept(in, "auto")) {
		type->count_source = COUNT_AUTO;
	} else if (scan_accept(in, "none")) {
		type->count_source = COUNT_ABSENT;
	} else if (isdigit((unsigned char)*in->at) || *in->at == '-') {
		read_offset(in, type);
	} else {
		(void)(scan_accept(in, "struct") || scan_accept(in, "class") ||
		       scan_accept(in, "union"));

		auto_free char *name = scan_name(in);
		auto_free char *more =
			scan_accept(in, ".") || (*name && name[strlen(name) - 1] == '.')
				? scan_name(in)
				: NULL;
		char *dot = strchr(name, '.');

		if (dot)
			*dot++ = '\0';
		free(type->record);
		free(type->member);
		type->record = xstrdup(name);
		type->member = concat(dot ?: "", more ?: "", NULL);
		type->count_source = COUNT_GIVEN;
		if (!*type->record || !*type->member)
			in->error = "struct NAME.MEMBER, an offset, auto or none";
	}
}

static void read_width(struct scanner *in, struct spec_type *type)
{
	type->layout.count_width = scan_number(in, 1, 8, "1, 2, 4 or 8");
	if (type->layout.count_width & (type->layout.count_width - 1))
		in->error = "1, 2, 4 or 8";
}

static void read_bits(struct scanner *in, struct spec_type *type)
{
	int64_t low = scan_number(in, 0, 63, "bits such as 0..14");

	scan_expect(in, "..", "bits such as 0..14");
	type->layout.count_shift = low;
	type->layout.count_bits = scan_number(in, low, 63, "bits such as 0..14") - low + 1;
}

static void read_immortal(struct scanner *in, struct spec_type *type)
{
	struct probe_type *layout = &type->layout;

	layout->immortal_min = layout->immortal_max =
		scan_number(in, INT64_MIN, INT64_MAX, "a count");
	if (scan_accept(in, ".."))
		layout->immortal_max = scan_is_done(in)
					       ? INT64_MAX
					       : scan_number(in, layout->immortal_min, INT64_MAX,
							     "the last count of the range");
}

static void read_handle(struct scanner *in, struct spec_type *type)
{
	type->layout.flags |= TYPE_HANDLE;
	type->layout.handle_width = 4;
	type->count_source = COUNT_ABSENT;
	if (scan_accept(in, "int"))
		return;
	type->layout.handle_width = 8;
	scan_expect(in, "long", "int or long");
}

static struct operand read_field(struct scanner *in)
{
	struct operand operand = scan_operand(in);

	if (!in->error && (operand.base != BASE_OBJECT || !operand.loads))
		in->error = "a field such as *(object+8)";
	return operand;
}

static void read_tag(struct scanner *in, struct spec_type *type)
{
	type->layout.flags |= TYPE_TAGGED;
	if (!scan_accept(in, "vtable")) {
		type->layout.tag = read_field(in);
		return;
	}
	type->layout.flags |= TYPE_VTABLE;
	type->layout.tag = (struct operand){ .base = BASE_OBJECT, .loads = 1 };
}

static void read_tag_root(struct scanner *in, struct spec_type *type)
{
	type->layout.tag_root = scan_number(in, 1, INT64_MAX, "a tag's number");
}

static void read_kept(struct scanner *in, struct spec_type *type)
{
	type->kept_bit = scan_flag_bit(in);
}

static void read_leaf(struct scanner *in, struct spec_type *type)
{
	const struct operand *field = &type->leaf.tested;

	scan_condition(in, &type->leaf);
	if (!in->error && (field->base != BASE_OBJECT || field->loads != 1))
		in->error = "a test of a field, such as *(object+8) == 1";
}

static void read_size(struct scanner *in, struct spec_type *type)
{
	type->size = scan_number(in, 1, INT32_MAX, "a size in bytes");
}

static void read_revives(struct scanner *in, struct spec_type *type)
{
	type->layout.flags |= read_flag(in) ? 0 : TYPE_DIES_AT_ZERO;
}

static void read_births(struct scanner *in, struct spec_type *type)
{
	type->has_births_in_code = scan_accept(in, "code");
	if (type->has_births_in_code || scan_accept(in, "some"))
		type->layout.flags |= TYPE_UNSEEN_BIRTHS;
	else
		scan_expect(in, "all", "all, some or code");
}

static void read_verify(struct scanner *in, struct spec_type *type)
{
	type->layout.verification = VERIFY_DESCRIPTOR;
	if (scan_accept(in, "descriptor"))
		return;
	type->layout.verification = VERIFY_MAPPING;
	scan_expect(in, "mapping", "descriptor or mapping");
}

static void read_inline(struct scanner *in, struct spec_type *type)
{
	type->is_inlined = read_flag(in);
}

static void read_requires(struct scanner *in, struct spec_type *type)
{
	free(type->required_symbol);
	type->required_symbol = scan_name(in);
}

static const struct {
	const char *name;
	void (*read)(struct scanner *in, struct spec_type *type);
} keys[] = {
	{ "count", read_count },   { "offset", read_offset },	  { "width", read_width },
	{ "bits", read_bits },	   { "immortal", read_immortal }, { "handle", read_handle },
	{ "tag", read_tag },	   { "tag-root", read_tag_root }, { "kept", read_kept },
	{ "size", read_size },	   { "revives", read_revives },	  { "births", read_births },
	{ "inline", read_inline }, { "requires", read_requires }, { "verify", read_verify },
	{ "leaf", read_leaf },
};

static void key_reject(struct parser *parser)
{
	const char *known[SPEC_ROLE_COUNT + ARRAY_SIZE(keys)];

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		known[i] = i < SPEC_ROLE_COUNT ? role_name(i) : keys[i - SPEC_ROLE_COUNT].name;

	const char *meant = nearest_word(parser->key, known, ARRAY_SIZE(known));

	if (meant)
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
			read_calls(in, type, role, parser->key_line);
			return;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (strcasecmp(parser->key, keys[i].name) != 0)
			continue;
		if (keys[i].read == read_count && type->count_line)
			mistake(parser, parser->key_line, "[%s] already has a count, on line %d",
				type->name, type->count_line);
		if (keys[i].read == read_count)
			type->count_line = parser->key_line;
		keys[i].read(in, type);
		return;
	}
	key_reject(parser);
}

static void file_key_read(struct parser *parser, struct scanner *in, struct spec_file *file)
{
	if (!strcasecmp(parser->key, "automatic")) {
		file->is_on_request = !read_flag(in);
	} else if (!strcasecmp(parser->key, "include")) {
		for (size_t length; (length = strcspn(in->at += strspn(in->at, ", \t"), ", \t"));
		     in->at += length)
			vec_push(&file->includes, xstrndup(in->at, length));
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
		mistake(parser, parser->key_line, "%s: expected %s at '%.40s'", parser->key,
			in.error, in.at);
	else if (in.error)
		mistake(parser, parser->key_line, "%s: expected %s", parser->key, in.error);
	free(take(parser->key));
	parser->value.count = 0;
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
	vec_append(&parser->value, value, strlen(value));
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

	for (; end < parser->end && *end != '\n' && *end != '\r'; end++)
		if (!comment && (*end == '#' || *end == ';') &&
		    (end == start || isspace((unsigned char)end[-1])))
			comment = end;
	parser->at = end + (end < parser->end) + (parser->end - end > 1 && !memcmp(end, "\r\n", 2));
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
	if (layout->flags & TYPE_SIZED || (!has_get && type->count_source == COUNT_INFERRED))
		type->count_source = COUNT_ABSENT;
	if (!has_get && type->count_source == COUNT_ABSENT)
		layout->flags |= TYPE_PAIR | TYPE_DIES_AT_ZERO;
	vec_for_each(call, &type->calls)
		if (layout->handle_width == 4 && call->subject.loads && !call->subject.width)
			call->subject.width = 4;
}

int spec_parse(struct spec *spec, const char *path, const char *preset, const char *text,
	       size_t size)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";

	vec_push(&spec->files,
		 { .path = xstrdup(path), .preset = preset ? xstrdup(preset) : NULL });
	spec->hash = hash_string(preset ?: path, hash_bytes(text, size, spec->hash));

	struct parser parser = { .spec = spec,
				 .path = vec_last(&spec->files)->path,
				 .at = text,
				 .end = text + size,
				 .first_type = spec->types.count };

	if (size >= 3 && !memcmp(text, byte_order_mark, 3))
		parser.at += 3;
	if (memchr(text, '\0', size))
		mistake(&parser, 1, "this is binary or UTF-16; save the spec as UTF-8 text");
	if (ini_parse_stream(line_read, &parser, on_value, &parser))
		mistake(&parser, parser.line, "expected [TYPE] or KEY = VALUE");
	key_finish(&parser);
	for (size_t i = parser.first_type; i < spec->types.count; i++)
		type_check(&parser, &spec->types.items[i]);
	if (spec->types.count == parser.first_type && !vec_last(&spec->files)->includes.count)
		mistake(&parser, 1,
			"the spec names no type; begin one with a line such as [widget]");
	vec_fini(&parser.value);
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
	string_vec_fini(&file->includes);
}

void spec_fini(struct spec *spec)
{
	while (spec->files.count)
		spec_drop_last(spec);
	vec_fini(&spec->files);
	vec_fini(&spec->types);
}
