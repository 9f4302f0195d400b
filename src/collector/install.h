/* Finds refcnt's own files from where refcnt-collect is, in a build tree or installed anywhere. */
#pragma once

/* Each is malloc'd, or NULL after reporting. */
char *install_agent_path(void);
char *install_presets_path(void);
char *install_analyzer_path(void);
