/* The HTML page: the files in page/ around the report's data, which page.js draws. */
#pragma once

#include "analyzer/input/verdict.h"
#include "analyzer/render/emit.h"

enum {
	HTML_CHARTED_FINDINGS = 50 /* the database has the events of these findings' examples */
};

void html_print(struct output *out, const struct verdict *verdict);
