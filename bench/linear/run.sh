#!/bin/bash
# Prints the tables of docs/performance/linear.md. It needs a GPU, NumPy, SciPy and 40 GB of host memory.
#
# usage: bench/linear/run.sh FOLDER [PROGRAM]     FOLDER keeps the generated matrices, 2.5 GB
set -euo pipefail
root=$(dirname "$0")/../..
folder=${1:?name a folder for the generated matrices}
program=${2:-$root/build/bench/linear/bench_linear}
data=${CORRIE_TEST_DATA:-$root/../shared/data}

mkdir -p "$folder"
large=()
for name in grid2d-2000 grid3d-200 solid-64 mesh-2000000 powerlaw-2000000 grid2d-300; do
    [ "$name" = grid2d-300 ] || large+=("$folder/$name.csr")
    if [ ! -f "$folder/$name.csr" ]; then
        python3 "$root/bench/problems.py" "$name" "$folder/$name.part" && mv "$folder/$name.part" "$folder/$name.csr" &
    fi
done
wait

"$program" products "${large[@]}" iterations "${large[@]}" iterations "$folder/grid2d-300.csr" \
    iterations "$data"/matrices/spd/* dots half "$folder/solid-64.csr" streaming "$folder/solid-64.csr" \
    cpu "${large[@]}" huge
