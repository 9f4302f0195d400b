/* A finding in words. The terminal, SARIF, JUnit and the HTML page all say the same. */
#pragma once

#include "analyzer/input/verdict.h"
#include "analyzer/render/emit.h"

/* "4 references to 1 thread never released", malloc'd. */
char *finding_headline(const struct finding *finding);

/* The indented lines that explain it, without the source line and the stack. */
void finding_print_evidence(struct output *out, const struct verdict *verdict,
			    const struct finding *finding);

/* All of it, as a compiler would put it. */
void finding_print(struct output *out, const struct verdict *verdict,
		   const struct finding *finding);

/* The command that shows the history of the finding's example, malloc'd. */
char *finding_next_command(const struct verdict *verdict, const struct finding *finding);

/* "FILE:LINE in FUNCTION". */
void frame_print(struct output *out, struct stored_frame *frame);

/* A line per frame, innermost first, at most LIMIT of them. */
void stack_print(struct output *out, struct stacks *stacks, uint32_t stack, int indent, int limit);

/* The same as a JSON object, or null, and as an array of those. */
void frame_print_json(struct output *out, const struct stored_frame *frame);
void stack_print_json(struct output *out, const struct stacks *stacks, uint32_t stack);
