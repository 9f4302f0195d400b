/* Builds schema/reports/ in with .incbin. A unit test checks that every file has a line here. */
#include "analyzer/query/embed.h"
#include "analyzer/query/query.h"

/* clang-format off */
#define REPORTS(each) \
	each(choose_objects) \
	each(filter) \
	each(filtered) \
	each(finding_details) \
	each(findings) \
	each(frames) \
	each(notes) \
	each(suppressible) \
	each(suppressible_births) \
	each(suppressible_globals) \
	each(verdict)
/* clang-format on */

#define REPORT_EMBED(name) EMBED(report_##name##_sql, "schema/reports/" #name ".sql");
#define REPORT_ENTRY(name) { #name, report_##name##_sql },

REPORTS(REPORT_EMBED)

const struct report_file report_files[] = { REPORTS(REPORT_ENTRY){ 0 } };
