#!/bin/bash
# Cross-compiles the program for aarch64, and runs it and the filter's tests under qemu-user.
set -euo pipefail

work=$PWD/build/arm
root=$work/root
libraries=$root/usr/lib/aarch64-linux-gnu

# Debian's arm64 libraries are unpacked under build/, with package lists of their own: the system is untouched.
unpack_libraries() (
    mkdir -p "$work"/{lists/partial,packages}
    cd "$work/packages"
    apt=(apt-get -qq -o Dir::State::lists="$work/lists" -o Dir::Cache="$work" -o Dir::State::status=/dev/null
        -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root -o Acquire::Retries=3)
    "${apt[@]}" update
    "${apt[@]}" download lib{gsl,jansson,csv,lapacke,lapack,blas}-dev "libgfortran-$(aarch64-linux-gnu-gcc -dumpversion)-dev"
    for package in *.deb; do dpkg-deb --extract "$package" "$root.partial"; done
    mv "$root.partial" "$root"
)
[ -d "$root" ] || unpack_libraries

aarch64-linux-gnu-gcc -I. -c tests/plain/runner.c -o "$work/runner.o"
make BUILD=build/arm CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar \
    CPPFLAGS="-Itests/plain -isystem $root/usr/include" LDFLAGS="-L$libraries" CRITERION="$work/runner.o" \
    NUMERICS="-lgsl -lgslcblas -llapacke $libraries/lapack/liblapack.a $libraries/blas/libblas.a $(find "$root" -name libgfortran.a)" \
    --assume-old=build/arm/packages-named build/arm/rangecal build/arm/tests/filter

emulate() {
    OMP_WAIT_POLICY=passive qemu-aarch64 -L /usr/aarch64-linux-gnu "$@"
}

emulate "$work/rangecal" simulate -o "$work/run" --duration 60 >/dev/null
emulate "$work/rangecal" calibrate "$work/run" -o "$work/out" --models scale --no-report >/dev/null
replay=(replay "$work/out/calibration.json" "$work/run" --json)
{ emulate "$work/rangecal" "${replay[@]}" && build/rangecal "${replay[@]}"; } |
    jq -se 'map(.score.median_m) | .[0] - .[1] | fabs < 1e-6' >/dev/null
echo "the track agrees with this machine's"

# Emulation is too slow for the tests on real data, and the long ones.
RANGECAL_QUICK=1 RANGECAL_DATA=$work/no-data emulate "$work/tests/filter" 2> >(grep -v '^skipping' >&2) | sed 's/^/aarch64: /'
