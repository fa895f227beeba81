# Turns what `jitperf help` prints into the first sections of a manual page. The help has a usage, a
# summary, a list whose terms stand two spaces or more from their text, and closing remarks.

function plain(text,    out, at, letter) {
	for (at = 1; at <= length(text); at++) {
		letter = substr(text, at, 1)
		out = out (index("\\`*_[]<>|~^", letter) ? "\\" : "") letter
	}
	return out
}

function end_item() {
	if (term != "")
		printf "\n**%s**\n: %s\n", plain(term), plain(text)
	term = text = ""
}

/^$/ {
	end_item()
	if (++paragraph == 2) {
		sub(/\.$/, "", summary)
		printf "# NAME\n\n%s - %s%s\n\n", name, tolower(substr(summary, 2, 1)), substr(summary, 3)
		printf "# SYNOPSIS\n\n%s\n# %s\n", usage, heading
	}
	print ""
	next
}

paragraph == 0 {
	sub(/^(usage:)? */, "")
	usage = usage plain($0) "\n\n"
	next
}

paragraph == 1 {
	summary = summary " " plain($0)
	next
}

/^        / {
	sub(/^ +/, "")
	text = text (text == "" ? "" : " ") $0
	next
}

/^  / {
	end_item()
	sub(/^ +/, "")
	gap = match($0, /  +/)
	term = gap ? substr($0, 1, gap - 1) : $0
	text = gap ? substr($0, gap + RLENGTH) : ""
	next
}

{
	end_item()
	print plain($0)
}

END {
	end_item()
}
