# Fits a page of docs/ to a terminal: tables become lists, links become their text, and the title
# goes.

function without_links(text,    link) {
	while (match(text, /\[[^][]+\]\([^() ]*(\.md|#)[^() ]*\)/)) {
		link = substr(text, RSTART + 1, RLENGTH - 1)
		text = substr(text, 1, RSTART - 1) substr(link, 1, index(link, "](") - 1) \
			substr(text, RSTART + RLENGTH)
	}
	return text
}

function split_row(row, cells,    count, at) {
	gsub(/\\\|/, "\001", row)
	gsub(/^\| *| *\|$/, "", row)
	count = split(row, cells, / *\| */)
	for (at = 1; at <= count; at++)
		gsub(/\001/, "|", cells[at])
	return count
}

/^ *```/ {
	fenced = !fenced
}

fenced {
	print
	next
}

NR == 1 && /^# / || /^\|[-:| ]+$/ {
	next
}

{
	$0 = without_links($0)
}

!/^\|/ {
	columns = 0
	print
	next
}

!columns {
	columns = split_row($0, headings)
	next
}

{
	count = split_row($0, cells)
	text = ""
	for (at = 2; at <= count; at++) {
		if (cells[at] != "")
			text = text (text == "" ? "" : "  \n  ") \
				(columns > 2 && headings[at] != "" ? headings[at] ": " : "") cells[at]
	}
	printf "\n%s\n%s", cells[1], text == "" ? "" : ": " text "\n"
}
