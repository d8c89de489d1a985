#!/bin/bash
# No files include or call each other in a circle, and no type name has two meanings. It needs the objects.
set -euo pipefail

folders=(model sampler diag data filter plots calib)
status=0

# Reads lines of "user used". tsort names the members of each circle that it finds.
forbid_circles() {
    local circles
    circles=$(sort -u | tsort 2>&1 >/dev/null | sed "s/^tsort: //; s/.*contains a loop:/a circle of $1:/") || true
    [ -z "$circles" ] || { echo "$circles" >&2; return 1; }
}

grep -r --include='*.[ch]' '^ *# *include "' "${folders[@]}" | sed -E 's/:.*include "/ /; s/".*//' |
    forbid_circles includes || status=1

# Only what `rangecal` links, since the other programs define some of its names again.
find "${folders[@]}" -name '*.c' | grep -Ev '^filter/example/|^calib/cli/(convert|reference)/' |
    sed 's,^,build/obj/,; s/c$/o/' | xargs nm --print-file-name --extern-only --portability |
    awk '{ sub(/^build\/obj\//, "", $1); sub(/o:$/, "c", $1) }
        $3 == "U" { user[NR] = $1; wanted[NR] = $2; next }
        { home[$2] = $1 }
        END { for (i in user) if (wanted[i] in home) print user[i], home[wanted[i]] }' |
    forbid_circles calls || status=1

# An opaque type is named where it is declared, and only its `struct` elsewhere.
twice=$(grep -rE --include='*.[ch]' '^(\}|typedef .*) (rcal|cli)_\w+;' "${folders[@]}" |
    sed -E 's/^([^:]*):.* ((rcal|cli)_\w+);.*/\2 \1/' | sort -u |
    awk '{ homes[$1] = homes[$1] " " $2; count[$1]++ } END { for (n in count) if (count[n] > 1) print n ":" homes[n] }')
[ -z "$twice" ] || { printf 'types that are defined twice:\n%s\n' "$twice" >&2; status=1; }
exit $status
