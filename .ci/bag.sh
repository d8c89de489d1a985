#!/bin/bash
# rangecal-bag, with the Python packages that it alone needs: its lint, its types and its tests.
set -euo pipefail

python=$PWD/build/python
[ -d "$python" ] ||
    micromamba create --quiet --yes --prefix "$python" --channel conda-forge python=3.12 rosbags ruff mypy >/dev/null
export PATH=$python/bin:$PATH

make lint-bag build/tests/cli
# The tests would skip, and so pass, without it.
python3 -c 'import rosbags.highlevel'
build/tests/cli --filter 'bag/*'
