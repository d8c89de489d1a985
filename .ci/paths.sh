#!/bin/bash
# The baseline, AVX2 and AVX-512 paths each pass the tests, and give the same answers. The processor's best
# has passed them in the `tests` step, and the baseline passes them in `compilers` and `sanitizers`.
set -euo pipefail

if [ "$(uname -m)" != x86_64 ]; then
    echo 'skipped: only x86-64 has several paths'
    exit
fi

work=build/paths
rm -rf "$work"
mkdir -p "$work"
build/rangecal simulate -o "$work/run" --duration 120 >/dev/null
build/rangecal calibrate "$work/run" -o "$work" --models nlos --no-report >/dev/null

# Only the files with kernels differ between paths, so the other objects are borrowed.
build_path() {
    local folder=$work/$1
    mkdir "$folder"
    cp -a build/obj "$folder"
    grep -rlE --include='*.c' 'RCAL_KERNEL' model sampler diag data filter plots calib tests |
        sed "s,^,$folder/obj/,; s/c$/o/" | xargs rm -f
    rm "$folder/obj/tests/support/programs.o" # it names the programs under test
    make BUILD="$folder" CFLAGS="$CFLAGS -march=$1 -DRCAL_SINGLE_PATH" "$folder/rangecal" "${@:2}"
}

answers() {
    "$1" calibrate "$work/run" -o "$work/out" --models nlos --no-report --json
    "$1" replay "$work/calibration.json" "$work/run" --policy eig --json
    "$1" replay "$work/calibration.json" "$work/run" --engine bootstrap --json
}

# Rounding sends chains and particles apart, so those agree to Monte Carlo error; the mixture agrees closely.
# shellcheck disable=SC2016 # jq's own variables
agreement='
    def near(f; tolerance): (($a | f) - ($b | f) | fabs) <= tolerance;
    near(.[0].models.nlos.parameters.kappa.mean; 7 * $a[0].models.nlos.parameters.kappa.mcse_mean) and
    near(.[0].models.nlos.loo.elpd; 1) and
    near(.[1].score.median_m; 1e-6) and
    near(.[2].score.median_m; 0.2 * $a[2].score.median_m)'

answers build/rangecal >"$work/dispatched.json"
# Each path is followed by a feature of the next.
for path in x86-64:avx2 x86-64-v3:avx512vl; do
    march=${path%:*}
    if ! grep -qw "${path#*:}" /proc/cpuinfo; then
        echo "$march is this processor's best path; those above it are compiled but not run"
        break
    fi
    if [ "$march" = x86-64 ]; then build_path "$march"; else build_path "$march" run-tests; fi
    answers "$work/$march/rangecal" >"$work/$march.json"
    jq -ne --slurpfile a "$work/dispatched.json" --slurpfile b "$work/$march.json" "$agreement" >/dev/null ||
        { echo "$march disagrees with the dispatched path: see $work/*.json" >&2; exit 1; }
    echo "$march: its answers agree"
done
