/*
 * A suppression file has one rule to a line, and a rule is a list of KEY:VALUE terms:
 *
 *   type:font !function:"Cache::add*" kind:leak max:1   # a comment
 *
 * `kind` and the bounds, such as `max`, become fields of the rule, and the other terms a list that
 * match.c tests. Two keys stand alone on their line: `leak`, whose value is in LeakSanitizer's
 * syntax and is turned into a glob here, and `unchecked`.
 */
#include "analyzer/suppress/rules.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#include "common/base/text_file.h"

#define BLANKS " \t\v\f"

static const char *const keys[] = {
	[TERM_TYPE] = "type",
	[TERM_FUNCTION] = "function",
	[TERM_FILE] = "file",
	[TERM_MODULE] = "module",
	[TERM_GLOBAL] = "global",
	[TERM_KIND] = "kind",
	[TERM_MAX] = "max",
	[TERM_LEAK] = "leak",
	[TERM_OWNER] = "owner",
	[TERM_CALLER] = "caller",
	[TERM_BIRTH] = "birth",
	[TERM_KEEPS] = "keeps",
	[TERM_ENTRY] = "entry",
	[TERM_CALLEE] = "callee",
	[TERM_UNCHECKED] = "unchecked",
	[TERM_OWNER_MODULE] = "owner-module",
	[TERM_FROM] = "from",
	[TERM_TAKER] = "taker",
	[TERM_MAKER] = "maker",
	[TERM_REACHED] = "reached",
	[TERM_MAX_REFS] = "max-refs",
	[TERM_MAX_PER_LINE] = "max-per-line",
};

static const char *const kinds[] = {
	[KIND_LEAK] = "leak",
	[KIND_CYCLE] = "cycle",
	[KIND_OVER_RELEASE] = "over-release",
	[KIND_USE_AFTER_FREE] = "use-after-free",
	[KIND_FREED_WHILE_HELD] = "freed-while-held",
};

#define fail_rule(rule, format, ...) \
	fail("%s:%u: " format, (rule)->origin, (rule)->line, __VA_ARGS__)

static int fail_word(const struct rule *rule, const char *what, const char *word,
		     const char *const *choices, size_t count)
{
	const char *nearest = nearest_word(word, choices, count);

	if (nearest)
		return fail_rule(rule, "no %s '%s'; did you mean '%s'?", what, word, nearest);
	return fail_rule(rule, "no %s '%s'; see refcnt-suppressions(5)", what, word);
}

static size_t trimmed_length(const char *start, const char *end)
{
	while (end > start && isspace((unsigned char)end[-1]))
		end--;
	return end - start;
}

/* LeakSanitizer matches a substring, and gives a meaning to `*`, a leading `^` and a final `$`. */
static char *glob_from_sanitizer(const char *pattern)
{
	char *glob = xmalloc(2 * strlen(pattern) + 3);
	char *end = *pattern == '^' ? glob : stpcpy(glob, "*");

	for (pattern += *pattern == '^'; *pattern && *pattern != '$'; pattern++) {
		if (strchr("?[\\", *pattern))
			*end++ = '\\';
		*end++ = *pattern;
	}
	stpcpy(end, *pattern ? "" : "*");
	return glob;
}

static int number_parse(const struct rule *rule, enum term_key key, const char *value,
			int64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoll(value, &end, 10);
	if (errno || *end || *number < 0)
		return fail_rule(rule, "%s takes a number of %s, not '%s'", keys[key],
				 key == TERM_KEEPS || key == TERM_MAX_REFS ? "references"
									   : "objects",
				 value);
	return 0;
}

unsigned kind_bit(const char *kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(kind, kinds[i]))
			return 1u << i;
	return 0;
}

static int rule_add_kinds(struct rule *rule, const char *glob)
{
	unsigned bits = strcasecmp(glob, "leak") ? 0 : LEAK_KINDS;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		bits |= fnmatch(glob, kinds[i], FNM_CASEFOLD) ? 0 : kind_bit(kinds[i]);
	rule->kinds |= bits;
	return bits ? 0 : fail_word(rule, "kind", glob, kinds, ARRAY_SIZE(kinds));
}

/* For the keys whose value is one of two words. */
static int rule_add_choice(struct rule *rule, enum term_key key, bool is_negated, const char *value)
{
	static const char *const parties[] = { "user", "library" }, *const answers[] = { "yes",
											 "no" };
	const char *const *choices = key == TERM_REACHED ? answers : parties;

	for (int i = 0; i < 2; i++) {
		if (strcasecmp(value, choices[i]) != 0)
			continue;
		vec_push(&rule->terms, (struct term){ .glob = xstrdup(choices[i]),
						      .key = key,
						      .is_negated = is_negated,
						      .is_literal = true });
		return 0;
	}
	return fail_rule(rule, "%s takes %s or %s, not '%s'", keys[key], choices[0], choices[1],
			 value);
}

static int rule_add_term(struct rule *rule, enum term_key key, bool is_negated, const char *value)
{
	struct bound *bound = key >= TERM_MAX && key < TERM_MAX + BOUND_COUNT
				      ? &rule->bounds[key - TERM_MAX]
				      : NULL;

	if (is_negated && (bound || key == TERM_KIND || key == TERM_LEAK || key == TERM_UNCHECKED))
		return fail_rule(rule, "'%s:' cannot be negated", keys[key]);
	if (!*value)
		return fail_rule(rule, "'%s:' needs a value", keys[key]);
	if (rule->terms.count == RULE_MAX_TERMS)
		return fail_rule(rule, "a rule has at most %d terms", RULE_MAX_TERMS);
	if (bound && bound->is_given)
		return fail_rule(rule, "%s is given twice", keys[key]);
	if (bound) {
		bound->is_given = true;
		return number_parse(rule, key, value, &bound->limit);
	}
	if (key == TERM_KIND)
		return rule_add_kinds(rule, value);
	if (key == TERM_TAKER || key == TERM_MAKER || key == TERM_REACHED)
		return rule_add_choice(rule, key, is_negated, value);

	char *glob = key == TERM_LEAK ? glob_from_sanitizer(value) : xstrdup(value);

	vec_push(&rule->terms, (struct term){ .glob = glob,
					      .key = key,
					      .is_negated = is_negated,
					      .is_literal = !strpbrk(glob, "*?[\\") });
	return key == TERM_KEEPS ? number_parse(rule, key, value, &vec_last(&rule->terms)->number)
				 : 0;
}

/* Moves *AT past "KEY:" and returns the key, or returns -1. */
static int key_parse(const struct rule *rule, const char **at)
{
	auto_free char *word = xstrndup(*at, strcspn(*at, ":" BLANKS));
	const char *colon = *at + strlen(word);

	colon += strspn(colon, BLANKS);
	if (*colon != ':')
		return fail_rule(rule, "expected KEY:VALUE, such as function:NAME, not '%s'", word);
	*at = colon + 1 + strspn(colon + 1, BLANKS);
	for (size_t key = 0; key < ARRAY_SIZE(keys); key++)
		if (!strcasecmp(word, keys[key]))
			return (int)key;
	return fail_word(rule, "key", word, keys, ARRAY_SIZE(keys));
}

/* Moves *AT past a value and returns it malloc'd, or returns NULL. */
static char *value_parse(const struct rule *rule, const char **at)
{
	const char *start = *at;

	if (*start != '"' && *start != '\'') {
		*at += *start == '#' ? 0 : strcspn(start, BLANKS);
		return xstrndup(start, *at - start);
	}

	const char *end = strchr(start + 1, *start);

	if (!end) {
		warn_user("%s:%u: the quote is never closed", rule->origin, rule->line);
		return NULL;
	}
	*at = end + 1;
	return xstrndup(start + 1, end - start - 1);
}

static int rule_parse(struct rule *rule, const char *line)
{
	const char *at = line;

	for (; *at && *at != '#'; at += strspn(at, BLANKS)) {
		bool is_first = at == line, is_negated = *at == '!';

		at += is_negated;

		int key = key_parse(rule, &at);
		auto_free char *value = NULL;

		/* Whatever follows an `unchecked:` term gets that term's error. */
		if (rule_accepts_gaps(rule) && key >= 0)
			key = TERM_UNCHECKED;
		if ((key == TERM_LEAK || key == TERM_UNCHECKED) && !is_first)
			return fail_rule(rule, "'%s:' takes a whole line", keys[key]);
		if (key == TERM_LEAK) {
			value = xstrndup(at, trimmed_length(at, at + strlen(at)));
			at += strlen(at);
		} else if (key >= 0) {
			value = value_parse(rule, &at);
		}
		if (!value || rule_add_term(rule, key, is_negated, value))
			return -1;
	}
	rule->text = xstrndup(line, trimmed_length(line, at));
	if (!rule->terms.count && !rule->kinds)
		return fail_rule(rule, "'%s' needs a term that says what to suppress", rule->text);
	if (!rule->kinds && !rule_accepts_gaps(rule))
		rule->kinds = LEAK_KINDS;
	return 0;
}

static void rule_fini(struct rule *rule)
{
	vec_for_each(term, &rule->terms)
		free(term->glob);
	vec_fini(&rule->terms);
	free(rule->origin);
	free(rule->text);
}

int rules_parse(rule_vec *rules, const char *origin, const char *text, bool is_preset)
{
	for (uint32_t number = 1; *text; number++) {
		size_t length = strcspn(text, "\r\n");
		auto_free char *line = text_copy_plain(text, length);
		const char *start = line + strspn(line, BLANKS);

		text += length;
		text += strncmp(text, "\r\n", 2) ? *text != '\0' : 2;
		if (!*start || *start == '#')
			continue;
		vec_push(rules, (struct rule){ .origin = xstrdup(origin),
					       .line = number,
					       .is_preset = is_preset });
		if (rule_parse(vec_last(rules), start)) {
			rule_fini(&rules->items[--rules->count]);
			return -1;
		}
	}
	return 0;
}

void rules_fini(rule_vec *rules)
{
	vec_for_each(rule, rules)
		rule_fini(rule);
	vec_fini(rules);
}

char *term_format(enum term_key key, const char *name)
{
	const char *quote = strpbrk(name, " #'") ? "\"" : "";
	auto_free char *glob = xmalloc(2 * strlen(name) + 1);
	char *end = glob;

	for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
		if (strchr("*?[\\", *c))
			*end++ = '\\';
		/* A wildcard stands in for controls, quotes and bytes that may be no UTF-8. */
		*end++ = *c < ' ' || *c > '~' || *c == '"' ? '*' : (char)*c;
	}
	*end = '\0';
	return xasprintf("%s:%s%s%s", keys[key], quote, glob, quote);
}
