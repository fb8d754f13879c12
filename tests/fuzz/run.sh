#!/bin/bash
# usage: run.sh FUZZER SECONDS [TARGET...]
# Fuzzes each target in turn, or all. The corpus grows beside FUZZER, and inputs that fail are left there.
set -euo pipefail
fuzzer=$(realpath "$1")
seconds=$2
shift 2
here=$(realpath "$(dirname "$0")")
(($#)) || set -- "$here"/inputs/*
cd "$(dirname "$fuzzer")"
for target in "${@##*/}"; do
    mkdir -p "corpus/$target"
    seeds=("$here/inputs/$target")
    [[ $target != model ]] || seeds+=("$here/../../models")
    CORRIE_FUZZ_TARGET=$target "$fuzzer" -max_total_time="$seconds" -max_len=4096 -timeout=20 -malloc_limit_mb=1024 \
        -artifact_prefix="$target-" "corpus/$target" "${seeds[@]}"
done
