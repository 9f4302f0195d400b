/* The files of schema/reports/, which are built into the program. */
#pragma once

struct report_file {
	const char *name;
	const char *text;
};

/* schema/reports/ as it was at build time, ending in a zeroed entry. */
extern const struct report_file report_files[];
/* REPORT is the name of one of them, without .sql. */
const char *report_text(const char *report);
