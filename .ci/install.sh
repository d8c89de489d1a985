#!/bin/bash
# Builds from the release tarball outside the checkout, installs, and uses only what was installed.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix=$scratch/prefix

make dist BUILD="$scratch"
cd "$scratch"
tar --extract --file rangecal-*.tar.gz
mv rangecal-*/ source
# Unoptimised, since this step is about files and not speed.
make_source() { make -C source CFLAGS='-O0 -DRCAL_SINGLE_PATH' PREFIX="$prefix" "$@"; }
make_source install
make_source install DESTDIR="$scratch/staged"
diff -r "$prefix" "staged$prefix"
make_source uninstall DESTDIR="$scratch/staged"
find staged ! -type d | diff /dev/null -
mv source/tests/compatibility .
rm -r source

export PATH=$prefix/bin:$PATH PKG_CONFIG_PATH=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib

exported() { nm --dynamic --defined-only "$prefix/lib/lib$1.so" | awk '{ print $3 }'; }

echo 'the programs'
rangecal simulate -o run --duration 60 >/dev/null
rangecal calibrate run -o out --models scale --no-report >/dev/null
rangecal replay out/calibration.json run --json | jq -e '.score.median_m < 1' >/dev/null
rangecal-convert out fit.nc >/dev/null
test -s fit.nc
test -x "$prefix/bin/rangecal-bag"

echo 'the completion'
completes() {
    local expected=$1 COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2)) COMPREPLY
    _rangecal "$2" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
    [ "${COMPREPLY[*]}" = "$expected" ]
}
# shellcheck source=/dev/null
source "$prefix/share/bash-completion/completions/rangecal"
completes calibrate rangecal cal
completes --holdout rangecal calibrate run --hold
completes corridor rangecal stability c

echo 'the robot example'
read -ra robot < <(pkg-config --cflags --libs rangecal-filter)
cc -Wall -Wextra -Werror "$prefix/share/doc/rangecal/example/robot.c" "${robot[@]}" -o robot
./robot | tail -n 1 | grep -q found
readelf --dynamic "$prefix/lib/librangecal-filter.so" | sed -En '/NEEDED/ { /\[(libm|libc|ld-linux)[.-]/! p }' | diff /dev/null -

echo "the reader's example"
read -ra reader < <(pkg-config --cflags --libs rangecal-reader)
awk '/^```/ { inside = $0 == "```c"; next } inside' "$prefix/share/doc/rangecal/docs/libraries.md" >reader.c
cc -Wall -Wextra -Werror reader.c "${reader[@]}" -o reader
./reader out/calibration.json
ldd reader | sed -En '/gsl|lapack|gomp/ p' | diff /dev/null -

echo 'each header alone in C, and all in C++ against the shared and the static library'
read -ra cflags < <(pkg-config --cflags rangecal)
read -ra shared < <(pkg-config --libs rangecal)
read -ra static < <(pkg-config --static --libs rangecal)
mapfile -t headers < <(find "$prefix/include/rangecal" -name '*.h' -printf '%P\n' | sort)
cc -std=c11 -Wall -Wextra -Werror "${cflags[@]}" -fsyntax-only "${headers[@]/#/$prefix/include/rangecal/}"
# Taking the address of every exported function fails if no header declares one, or one lacks C linkage.
{
    printf '#include "%s"\n' "${headers[@]}"
    echo 'int main() { void *volatile address;'
    exported rangecal | sed 's/.*/address = (void *)\&&;/'
    echo 'return !address; }'
} >user.cpp
c++ -std=c++11 -Wall -Wextra -Werror "${cflags[@]}" -c user.cpp
c++ user.o "${shared[@]}" -o user
./user
c++ user.o "${static[@]/#-lrangecal/-l:librangecal.a}" -o user
./user

echo "release 0.1.0's programs"
cc -Wall -Wextra -Werror compatibility/robot.c "${robot[@]}" -o robot
./robot | tail -n 1 | grep -q found
cc -Wall -Wextra -Werror compatibility/documented.c "${cflags[@]}" "${shared[@]}" -o documented
./documented run out/calibration.json | grep -c 'Bench test' >/dev/null

robot_symbols=$(exported rangecal-filter | wc -l)
echo "the interface: ${#headers[@]} headers, and $robot_symbols symbols in the robot's library"
grep -oE '[a-z/]+/[a-z_]+\.h' "$prefix/share/doc/rangecal/docs/libraries.md" | (cd "$prefix/include/rangecal" && xargs ls >/dev/null)
[ "${#headers[@]}" -le 23 ]
[ "$robot_symbols" -lt 60 ]
