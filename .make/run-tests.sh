#!/bin/sh
# Usage: run-tests.sh CRITERION_PROGRAM...
# Runs them all, whatever fails, and prints the totals.
set -u

# Tests run side by side, so an idle OpenMP thread must give up its core.
export OMP_WAIT_POLICY=passive
# Criterion takes a sanitizer's exit status for success; only an abort fails the test.
export ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1

passed=0 failed=0 skipped=0
for program; do
    echo "$program"
    results=$program.tap
    : >"$results"
    "$program" --tap="$results"
    status=$?
    ok=$(grep -c '^ok' "$results")
    skips=$(grep -c '^ok.*# SKIP' "$results")
    failures=$(grep -c '^not ok' "$results")
    # A leak aborts its test after Criterion has counted it as passing.
    if [ "$failures" = 0 ] && { [ $status != 0 ] || [ "$ok" = 0 ]; }; then
        echo "$program ran no test, or failed outside its tests" >&2
        failures=1
    fi
    passed=$((passed + ok - skips)) failed=$((failed + failures)) skipped=$((skipped + skips))
done
echo "$passed passed, $failed failed, $skipped skipped"
[ $failed = 0 ]
