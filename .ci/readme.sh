#!/bin/bash
# Runs the README's `sh` blocks as written and in order, in a copy of the checkout with a home of its own.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/home" "$scratch/rangecal"
tar --create --exclude=./.git --exclude=./build/{sanitized,paths,arm,clang,gcc15,newest} . | tar --extract --directory "$scratch/rangecal"

# The `tests` step has just run this line.
awk '/^```/ { inside = $0 == "```sh"; next } inside && !/^make test( +#.*)?$/' README.md >"$scratch/commands.sh"
grep -q '^make demo' "$scratch/commands.sh"
grep -q '^make test' README.md

cd "$scratch/rangecal"
if ! HOME=$scratch/home bash -euxo pipefail "$scratch/commands.sh" >"$scratch/log" 2>&1; then
    cat "$scratch/log"
    exit 1
fi
grep -q '<svg\|image/svg' build/demo/report.html
echo "ran $(grep -c '^+ ' "$scratch/log") commands"
