#!/bin/sh
# Installs this kit: sudo sh install.sh
# It needs no network, and is safe to interrupt and to repeat.
set -eu
cd "$(dirname "$0")"
kit=$PWD
for wheel in wheels/gearwatch-*.whl; do export PYTHONPATH="$kit/$wheel"; done
exec /usr/bin/python3 -B -m training.deploy.kit.box "$kit" "$@"
