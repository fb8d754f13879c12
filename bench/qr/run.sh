#!/bin/bash
# Prints the tables of docs/performance/qr.md. It needs a GPU, and takes about a minute.
#
# usage: bench/qr/run.sh [FOLDER]     FOLDER holds the programs
set -euo pipefail
programs=${1:-$(dirname "$0")/../../build/bench/qr}

"$programs/qr_corrie" cuda slopes-300 slopes-1000 rays-100 rays-300 grid2d-100 grid2d-300 grid3d-40
"$programs/qr_corrie" cpu slopes-300 slopes-1000 grid2d-300
if [ -x "$programs/qr_spqr" ]; then
    OPENBLAS_NUM_THREADS=1 "$programs/qr_spqr" colamd slopes-1000
    OPENBLAS_NUM_THREADS=1 "$programs/qr_spqr" amd slopes-300
    OPENBLAS_NUM_THREADS=4 "$programs/qr_spqr" amd slopes-1000 rays-100
fi
if [ -x "$programs/qr_cusolver" ]; then
    "$programs/qr_cusolver" metis grid2d-100 grid2d-300
fi
