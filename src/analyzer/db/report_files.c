/* Builds schema/reports/ in with .incbin. A unit test checks that every file has a line here. */
#include "analyzer/db/report_files.h"

#include <assert.h>
#include <string.h>

#include "common/base/embed.h"

/* clang-format off */
#define REPORTS(each) \
	each(callers) \
	each(checked) \
	each(choose_objects) \
	each(combine) \
	each(diff) \
	each(diff_baseline) \
	each(filter) \
	each(filtered) \
	each(finding_details) \
	each(findings) \
	each(frames) \
	each(gaps) \
	each(growth) \
	each(growth_spans) \
	each(history) \
	each(history_objects) \
	each(holders) \
	each(info_modules) \
	each(info_probes) \
	each(info_processes) \
	each(info_traces) \
	each(info_types) \
	each(notes) \
	each(objects) \
	each(page_counts) \
	each(page_outstanding) \
	each(page_timeline) \
	each(summary) \
	each(suppress) \
	each(suppressible) \
	each(suppressible_births) \
	each(suppressible_functions) \
	each(suppressible_globals) \
	each(suppressible_ranks) \
	each(tree_objects) \
	each(tree_types) \
	each(verdict)
/* clang-format on */

#define REPORT_EMBED(name) EMBED(report_##name##_sql, "schema/reports/" #name ".sql");
#define REPORT_ENTRY(name) { #name, report_##name##_sql },

REPORTS(REPORT_EMBED)

const struct report_file report_files[] = { REPORTS(REPORT_ENTRY){ 0 } };

const char *report_text(const char *report)
{
	const struct report_file *file = report_files;

	while (file->name && strcmp(file->name, report))
		file++;
	assert(file->name);
	return file->text;
}
