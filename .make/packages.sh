#!/bin/sh
# Usage: packages.sh name|install GROUP...
# Finds what the groups need and this machine lacks. `name` only says so; `install` gets it with apt-get.
# It looks for the file and not the package, so a library or a gnuplot from elsewhere is left alone.
set -eu

# Group, Debian package, and how to tell that it is there.
needs='
build gcc                    program:cc
build libc6-dev              header:stdio.h
build libgsl-dev             header:gsl/gsl_errno.h
build liblapacke-dev         header:lapacke.h
build libcsv-dev             header:csv.h
build libjansson-dev         header:jansson.h
build libmatio-dev           header:matio.h
build zlib1g-dev             header:zlib.h
build libnetcdf-dev          header:netcdf.h
build gnuplot-nox            program:gnuplot
build gfortran               debian:gfortran
build fonts-liberation       debian:fonts-liberation
build pkg-config             program:pkg-config
test  libcriterion-dev       header:criterion/criterion.h
ci    g++                    program:c++
ci    git                    program:git
ci    jq                     program:jq
ci    groff-base             program:groff
ci    clang                  program:clang
ci    clang-format           program:clang-format
ci    clang-tidy             program:clang-tidy
ci    libomp-dev             debian:libomp-dev
ci    cppcheck               program:cppcheck
ci    shellcheck             program:shellcheck
ci    gcc-aarch64-linux-gnu  program:aarch64-linux-gnu-gcc
ci    libc6-dev-arm64-cross  debian:libc6-dev-arm64-cross
ci    qemu-user              program:qemu-aarch64
firmware gcc-arm-none-eabi       program:arm-none-eabi-gcc
firmware libnewlib-arm-none-eabi debian:libnewlib-arm-none-eabi
firmware qemu-system-arm         program:qemu-system-arm
'

has_program() {
    command -v "$1" >/dev/null
}

# shellcheck disable=SC2086 # CC and CPPFLAGS are lists of words
is_present() {
    case $1 in
    program:cc) ${CC:-cc} --version ;;
    program:*) has_program "${1#*:}" ;;
    header:*) echo "#include <${1#*:}>" | ${CC:-cc} ${CPPFLAGS:-} -M -x c - ;;
    debian:*) ! has_program apt-get || dpkg-query --show --showformat '${Status}' "${1#*:}" | grep 'ok installed' ;;
    esac >/dev/null 2>&1
}

action=$1
shift
groups=" $* "
missing=$(echo "$needs" | while read -r group package sign; do
    case $groups in *" $group "*) is_present "$sign" || printf ' %s' "$package" ;; esac
done)
[ -n "$missing" ] || exit 0

if [ "$action" = name ] || ! has_program apt-get; then
    echo "These packages are missing (by their Debian names):$missing" >&2
    if has_program apt-get; then echo "'make demo' installs them." >&2; fi
    [ "$action" = name ]
    exit
fi

as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
echo "Installing missing packages${as_root:+ through sudo}:$missing"
# One unreachable source fails the update, and may not be a source that is needed.
$as_root apt-get -qq update || echo 'The package lists were not all updated; going on with those at hand.' >&2
# shellcheck disable=SC2086 # a list of words
$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 -o Dpkg::Use-Pty=0 install \
    --no-install-recommends --no-remove $missing >/dev/null
