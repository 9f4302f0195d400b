/* The values in a spec: numbers, expressions such as *(arg2+8), and lists of functions. */
#pragma once

#include "collector/spec/spec.h"

/* After a mistake, `error` says what was expected at `at`, and nothing more is consumed. */
struct scanner {
	const char *at;
	const char *error;
};

/* Each skips white space first. Words are matched whole, in any letter case. */
bool scan_accept(struct scanner *scanner, const char *token);
void scan_expect(struct scanner *scanner, const char *token, const char *error);
bool scan_is_done(struct scanner *scanner);
bool scan_yes_or_no(struct scanner *scanner);
int64_t scan_number(struct scanner *scanner, int64_t min, int64_t max, const char *error);
struct operand scan_operand(struct scanner *scanner);
/* A flag such as *(object+16) & 4. Returns 1 + the number of its bit from the object's start. */
uint32_t scan_flag_bit(struct scanner *scanner);
/* A function's name or glob, malloc'd. */
char *scan_name(struct scanner *scanner);
/* OPERAND COMPARISON (NUMBER | "NULL") */
void scan_condition(struct scanner *scanner, struct condition *condition);
/* NAME [ "(" OPERAND ["," FACT "=" OPERAND]... ")" ] [ "if" CONDITION [ "and" CONDITION ] ] */
struct spec_call scan_call(struct scanner *scanner, unsigned role);
