# Writes refcnt-schema(5) from the comments in the schema, and fails if one is missing:
#
#   awk -f man/schema_page.awk man/refcnt-schema.5 schema/tables.sql schema/views.sql
#   awk -v section=BALANCES -f man/schema_page.awk man/refcnt-schema.5 schema/balances.sql
#
# The page's own text is kept, except in one section, by default DEFINITIONS.

BEGIN {
	if (section == "")
		section = "DEFINITIONS"
}

function escaped(text) {
	gsub(/\\/, "\\e", text)
	gsub(/`/, "", text)
	gsub(/--/, "\\-\\-", text)
	return (text ~ /^[.']/ ? "\\&" : "") text
}

# A line for each sentence, broken again if it is long.
function filled(text,    words, count, i, line, lines) {
	count = split(escaped(text), words, " ")
	line = words[1]
	for (i = 2; i <= count; i++) {
		if (line ~ /\.$/ || length(line words[i]) > 76) {
			lines = lines line "\n"
			line = words[i]
		} else {
			line = line " " words[i]
		}
	}
	return lines line
}

function undocumented(name) {
	print FILENAME ":" FNR ": " name " has no comment" > "/dev/stderr"
	status = 1
}

FILENAME == ARGV[1] {
	if ($0 ~ /^\.SH/ && part == "definitions")
		part = "tail"
	if (part == "tail")
		tail = tail $0 "\n"
	else if (part == "")
		print
	if ($0 == ".SH " section)
		part = "definitions"
	next
}

# An indented line of a comment defines a term.
/^--   [a-z]/ {
	terms = terms ".TP\n.B " escaped($2) "\n"
	sub(/^-- +[^ ]+ +/, "")
	terms = terms filled($0) "\n"
	next
}

/^-- / {
	comment = (comment == "" ? "" : comment " ") substr($0, 4)
	next
}

/^CREATE (TABLE|VIEW) / {
	sub(/ IF NOT EXISTS/, "")
	if (comment == "")
		undocumented($3)
	printf ".SS \"%s (%s)\"\n%s\n", $3, tolower($2), filled(comment)
	if (terms != "")
		printf ".RS\n%s.RE\n", terms
	in_columns = 1
}

/^\)/ {
	in_columns = 0
}

in_columns && /^  [a-z]/ {
	name = $1
	sub(/,$/, "", name)
	if (!index($0, " -- "))
		undocumented(name)
	printf ".TP\n.B %s\n%s\n", name, filled(substr($0, index($0, " -- ") + 4))
}

{
	comment = terms = ""
}

END {
	printf "%s", tail
	exit status
}
