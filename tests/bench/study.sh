#!/bin/sh
# The published Plaza study: calibrate on the first run, and find the robot and the beacons on the second.
# Usage: study.sh RANGECAL PLAZA_FOLDER OUTPUT_FOLDER [ENGINE]
set -eu
rangecal=$1 first=$2/plaza1 second=$2/plaza2 out=$3 engine=${4:-mixture}
if [ ! -d "$first" ] || [ ! -d "$second" ]; then
    echo "The study needs the runs $first and $second. Set RANGECAL_DATA to the folder that holds data/plaza." >&2
    exit 1
fi

# step NAME COMMAND ARGUMENT...
step() {
    name=$1
    shift
    echo "$out/$name.txt"
    "$rangecal" "$@" > "$out/$name.txt"
}

# on_second_run NAME COMMAND OPTION...
on_second_run() {
    name=$1 command=$2
    shift 2
    step "$name" "$command" "$out/calibration.json" "$second" --engine "$engine" --box -80,-15,15,80 \
        -o "$out/$name.csv" "$@"
}

mkdir -p "$out"
step calibration calibrate "$first" --models offset,scale,nlos --holdout "$second" -o "$out"
step check check "$out/calibration.json" "$second"
on_second_run episodes episodes --report "$out/episodes.html"
on_second_run no-resetting episodes --policies round-robin --no-resetting
on_second_run short-windows episodes --policies round-robin,eig --window 1 --no-counterfactuals
on_second_run whole-run replay --policy eig --from 5 --report "$out/whole-run.html"
on_second_run slam episodes --hide --policies round-robin,eig --seeds 1 --report "$out/slam.html"
echo "The figures are in $out/*.html."
