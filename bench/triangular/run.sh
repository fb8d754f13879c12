#!/bin/bash
# Prints the tables of docs/performance/triangular.md. It needs a GPU, NumPy and SciPy.
#
# usage: bench/triangular/run.sh FOLDER [PROGRAM]     FOLDER keeps the generated matrices, 2.5 GB
set -euo pipefail
root=$(dirname "$0")/../..
folder=${1:?name a folder for the generated matrices}
program=${2:-$root/build/bench/triangular/bench_triangular}
real=${CORRIE_TEST_DATA:-$root/../shared/data}/matrices

mkdir -p "$folder"
generated=("$folder"/{grid2d-300,grid2d-2000,grid3d-200,solid-64,mesh-2000000,powerlaw-2000000}.csr)
for path in "${generated[@]}"; do
    [ -f "$path" ] || { python3 "$root/bench/problems.py" "$(basename "$path" .csr)" "$path.part" && mv "$path.part" "$path"; } &
done
wait

"$program" solves "${generated[@]}"
"$program" solves "$real"/{spd,unsymmetric,indefinite}/*
"$program" preconditioners "${generated[@]:0:5}"
