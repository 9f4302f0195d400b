/*
 * A recursive-descent parser. An expression becomes a struct operand, which the agent evaluates:
 * *(arg2+8):4 has the base BASE_ARGUMENT + 1, the first offset 8, and one load of 4 bytes.
 */
#include "collector/spec/spec_value.h"

#include <ctype.h>
#include <errno.h>

enum {
	MAX_NESTING = 8
};

static bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static void scan_fail(struct scanner *scanner, const char *error)
{
	scanner->error = scanner->error ?: error;
}

bool scan_is_done(struct scanner *scanner)
{
	while (isspace((unsigned char)*scanner->at))
		scanner->at++;
	return scanner->error || !*scanner->at;
}

bool scan_accept(struct scanner *scanner, const char *token)
{
	size_t length = strlen(token);

	if (scan_is_done(scanner) || strncasecmp(scanner->at, token, length) != 0 ||
	    (is_word_character(*token) && is_word_character(scanner->at[length])))
		return false;
	scanner->at += length;
	return true;
}

void scan_expect(struct scanner *scanner, const char *token, const char *error)
{
	if (!scan_accept(scanner, token))
		scan_fail(scanner, error);
}

bool scan_yes_or_no(struct scanner *scanner)
{
	if (scan_accept(scanner, "yes") || scan_accept(scanner, "true"))
		return true;
	if (!scan_accept(scanner, "false"))
		scan_expect(scanner, "no", "yes or no");
	return false;
}

int64_t scan_number(struct scanner *scanner, int64_t min, int64_t max, const char *error)
{
	if (scan_is_done(scanner)) {
		scan_fail(scanner, error);
		return min;
	}

	const char *digits = scanner->at + (*scanner->at == '-');
	char *end;

	errno = 0;

	int64_t value = strtoll(scanner->at, &end, strncasecmp(digits, "0x", 2) ? 10 : 16);

	if (end == scanner->at || errno || is_word_character(*end) || value < min || value > max) {
		scan_fail(scanner, error);
		return min;
	}
	scanner->at = end;
	return value;
}

static bool scan_base(struct scanner *scanner, uint8_t *base)
{
	static const char *const arguments[] = { "arg1", "arg2", "arg3", "arg4", "arg5", "arg6" };

	for (unsigned i = 0; i < ARGUMENT_REGISTERS; i++) {
		*base = BASE_ARGUMENT + i;
		if (scan_accept(scanner, arguments[i]))
			return true;
	}
	*base = BASE_OBJECT;
	if (scan_accept(scanner, "object"))
		return true;
	*base = REG_RESULT;
	return scan_accept(scanner, "return");
}

static struct operand scan_sum(struct scanner *scanner, int depth);

// NOLINTNEXTLINE(misc-no-recursion): to MAX_NESTING
static struct operand scan_term(struct scanner *scanner, int depth)
{
	struct operand operand = { .base = BASE_NONE };

	if (depth > MAX_NESTING) {
		scan_fail(scanner, "a simpler expression");
	} else if (scan_accept(scanner, "*")) {
		operand = scan_term(scanner, depth + 1);
		if (operand.loads == OPERAND_MAX_LOADS || operand.width)
			scan_fail(scanner, "at most two loads, the first of a whole pointer");
		else
			operand.loads++;
	} else if (scan_accept(scanner, "(")) {
		operand = scan_sum(scanner, depth + 1);
		scan_expect(scanner, ")", "')'");
	} else if (!scan_base(scanner, &operand.base)) {
		operand.base = BASE_NONE;
		operand.offsets[0] = (int32_t)scan_number(
			scanner, INT32_MIN, INT32_MAX, "arg1 to arg6, return, object or a number");
	}
	return operand;
}

// NOLINTNEXTLINE(misc-no-recursion): to MAX_NESTING
static struct operand scan_sum(struct scanner *scanner, int depth)
{
	struct operand operand = scan_term(scanner, depth);
	bool is_plain = !operand.loads && !operand.offsets[0] && !operand.scale;

	if (operand.loads && scan_accept(scanner, ":")) {
		operand.width = scan_number(scanner, 1, 8, "a width of 1, 2, 4 or 8");
		if (operand.width & (operand.width - 1))
			scan_fail(scanner, "a width of 1, 2, 4 or 8");
	} else if (is_plain && scan_accept(scanner, "*")) {
		operand.scale = SCALE_PRODUCT;
		if (!scan_base(scanner, &operand.index))
			scan_fail(scanner, "an argument to multiply by");
	}

	int sign = scan_accept(scanner, "+") ? 1 : -scan_accept(scanner, "-");

	if (sign)
		operand.offsets[operand.loads] +=
			sign * (int32_t)scan_number(scanner, 0, 1 << 24, "an offset in bytes");
	return operand;
}

struct operand scan_operand(struct scanner *scanner)
{
	return scan_sum(scanner, 0);
}

uint32_t scan_flag_bit(struct scanner *scanner)
{
	struct operand field = scan_operand(scanner);

	if (field.base != BASE_OBJECT || field.loads != 1 || field.offsets[0] < 0 ||
	    field.offsets[1])
		scan_fail(scanner, "a field such as *(object+8)");
	scan_expect(scanner, "&", "'&' and a mask");

	int64_t mask = scan_number(scanner, 1, INT64_MAX, "a mask of one bit");

	if (mask & (mask - 1))
		scan_fail(scanner, "a mask of one bit");
	return 1 + (uint32_t)field.offsets[0] * 8 + __builtin_ctzll(mask);
}

char *scan_name(struct scanner *scanner)
{
	const char *start = scan_is_done(scanner) ? "" : scanner->at, *end = start;

	/* Between angle brackets, a C++ name may hold anything. */
	for (int depth = 0; *end; end++) {
		depth += (*end == '<') - (*end == '>');
		if (depth <= 0 && !is_word_character(*end) && !strchr(".$*?[]!:~>", *end) &&
		    !(*end & 0x80))
			break;
	}
	if (end == start)
		scan_fail(scanner, "a function's name");
	else
		scanner->at = end;
	return xstrndup(start, end - start);
}

static void scan_arguments(struct scanner *scanner, struct spec_call *call)
{
	static const char *const facts[] = { "name", "parent", "size", "prefix", "kept" };

	if (scan_accept(scanner, ")"))
		return;
	call->subject = scan_operand(scanner);
	while (scan_accept(scanner, ",")) {
		unsigned fact = 0;

		while (fact < FACT_COUNT && !((call->role == ROLE_TAGS ||
					       (fact == FACT_SIZE && role_is_birth(call->role))) &&
					      scan_accept(scanner, facts[fact])))
			fact++;
		if (fact == FACT_COUNT) {
			scan_fail(scanner, call->role == ROLE_TAGS
						   ? "name=, parent=, size=, prefix= or kept="
					   : role_is_birth(call->role) ? "size="
								       : "')'");
			return;
		}
		scan_expect(scanner, "=", "'='");
		if (fact == FACT_KEPT)
			call->facts[fact] =
				(struct operand){ .base = BASE_NONE,
						  .offsets = { (int32_t)scan_flag_bit(scanner) } };
		else
			call->facts[fact] = scan_operand(scanner);
		call->given_facts |= 1U << fact;
	}
	scan_expect(scanner, ")", "')'");
}

void scan_condition(struct scanner *scanner, struct condition *condition)
{
	/* The agent knows four comparisons; the others are those against the next number. */
	static const struct {
		const char *token;
		enum comparison comparison;
		int32_t add;
	} operators[] = { { "==", IF_EQUAL, 0 },    { "!=", IF_NOT_EQUAL, 0 },
			  { ">=", IF_AT_LEAST, 0 }, { "<=", IF_LESS, 1 },
			  { ">", IF_AT_LEAST, 1 },  { "<", IF_LESS, 0 } };

	condition->tested = scan_operand(scanner);
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		if (!scan_accept(scanner, operators[i].token))
			continue;
		condition->comparison = operators[i].comparison;
		condition->is_wide = (condition->comparison == IF_EQUAL ||
				      condition->comparison == IF_NOT_EQUAL) &&
				     scan_accept(scanner, "NULL");
		if (!condition->is_wide)
			condition->against = (int32_t)scan_number(scanner, INT32_MIN, INT32_MAX - 1,
								  "a number") +
					     operators[i].add;
		return;
	}
	scan_fail(scanner, "==, !=, <, <=, > or >=");
}

struct spec_call scan_call(struct scanner *scanner, unsigned role)
{
	struct spec_call call = { .name = scan_name(scanner), .role = role };

	call.subject.base = role == ROLE_NEW || role == ROLE_TAGS ? REG_RESULT : BASE_ARGUMENT;
	if (scan_accept(scanner, "("))
		scan_arguments(scanner, &call);
	if (call.subject.base == BASE_OBJECT || call.subject.base == BASE_NONE)
		scan_fail(scanner, "the object to come from an argument or from return");
	for (int i = 0; i < MAX_CONDITIONS && scan_accept(scanner, i ? "and" : "if"); i++)
		scan_condition(scanner, &call.conditions[i]);
	if (scan_accept(scanner, "and"))
		scan_fail(scanner, "at most two conditions, after 'if'");
	return call;
}
