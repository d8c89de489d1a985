#!/bin/bash
# Includes point one way, and only calib/cli/ prints. docs/architecture.md has the same table.
set -euo pipefail

status=0

# The project's includes in FOLDER, outside the EXCEPT folders, must start with one of ALLOWED.
check_includes() {
    local folder=$1 allowed=$2 except=${3:-^$}
    if grep -rn --include='*.[ch]' '^ *# *include "' "$folder" | grep -Ev "$except" |
        grep -Ev "include \"($allowed)[a-z0-9_/]*(\.[a-z]+)?\""; then
        echo "$folder may include only $allowed" >&2
        status=1
    fi
}

check_includes model/numeric 'model/numeric/'
check_includes model 'model/'
check_includes sampler 'sampler/|model/numeric/|model/density\.h'
check_includes diag 'diag/|model/numeric/'
check_includes data 'data/|model/'
check_includes filter 'filter/|model/' '^filter/example/'
check_includes plots 'plots/|model/numeric/'
check_includes calib '(model|sampler|diag|data|filter|plots|calib)/'

forbid() {
    local reason=$1 pattern=$2 except=$3
    shift 3
    if grep -rnE --include='*.[ch]' "$pattern" "$@" | grep -Ev "$except"; then
        echo "$reason" >&2
        status=1
    fi
}

libraries=(model sampler diag data filter plots calib)
programs='^(calib/cli|filter/example)/'
forbid 'a library may not include the command line' 'include "calib/cli/' "$programs" "${libraries[@]}"
forbid 'a library may not print or exit' '\b(printf|puts|putchar|perror|exit|abort)\(|[(,] ?std(out|err)[,)]' \
    "$programs" "${libraries[@]}"
forbid "the robot's library may not include the tools built on it" 'include "filter/(replay|smooth|study)/' \
    '^filter/(replay|smooth|study|example)/' filter
forbid 'only model/kind.h may tell kinds of measurement apart' '[=!]= RCAL_KIND_[RD]' '^$' "${libraries[@]}"
exit $status
