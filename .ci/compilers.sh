#!/bin/bash
# The oldest clang and the newest gcc, libmatio and gnuplot that the project supports.
set -euo pipefail

echo "$(clang --version | head -n 1): the tests"
make BUILD=build/clang CC=clang CFLAGS='-O2 -Werror' run-tests

newest=$PWD/build/newest
[ -d "$newest" ] ||
    micromamba create --quiet --yes --prefix "$newest" --channel conda-forge \
        'gcc_impl_linux-64=15' 'libmatio>=1.5.27' 'gnuplot>=6' >/dev/null

# Only libmatio's headers come from there. The others are the system's, as are the libraries.
echo "gcc 15 and a recent libmatio: compiling"
mkdir -p build/gcc15/include
cp "$newest"/include/matio*.h build/gcc15/include
make BUILD=build/gcc15 CC="$newest/bin/x86_64-conda-linux-gnu-gcc" CFLAGS='-O2 -DRCAL_SINGLE_PATH -Werror' \
    CPPFLAGS="--sysroot=/ -isystem build/gcc15/include -idirafter /usr/include/$(cc -print-multiarch)" objects

echo "$("$newest/bin/gnuplot" --version): the figures"
PATH=$newest/bin:$PATH sh .make/run-tests.sh build/tests/plots
