#!/bin/bash
# Installs what is missing for one job, and says what it installs: Debian or Ubuntu packages, and for every job but
# "build" the Python tools of requirements.txt, in .venv.
#
# usage: setup.sh build|test|lint|fuzz|bench
set -euo pipefail
cd "$(dirname "$0")/.."

job=${1:-}
packages=(build-essential cmake ninja-build libopenblas-dev zlib1g-dev libbz2-dev)
case $job in
build) ;;
test) packages+=(python3-venv libcmocka-dev pkg-config libopenmpi-dev openmpi-bin) ;;
lint) packages+=(python3-venv libcmocka-dev clang-format clang-tidy libomp-dev libopenmpi-dev) ;;
fuzz) packages+=(python3-venv clang libclang-rt-dev libomp-dev) ;;
bench) packages+=(python3-venv libcmocka-dev libceres-dev libmetis-dev libsuitesparse-dev libopenmpi-dev) ;;
*)
    echo "usage: $0 build|test|lint|fuzz|bench" >&2
    exit 2
    ;;
esac

stop() {
    echo "$*" >&2
    exit 1
}

install_packages() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so no packages are installed. Corrie needs your system's equivalents of:"
        echo "  ${packages[*]}"
        return
    fi
    local missing=() as_root=() package
    for package in "${packages[@]}"; do
        [[ $(dpkg-query -W -f='${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ((EUID != 0)); then
        command -v sudo >/dev/null || stop "Packages are missing. As root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq || echo "The package lists could not be updated, so the old ones are used."
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" ||
        stop "That failed. As root, run: apt-get install ${missing[*]}"
}

# .venv keeps a copy of the list that it was made from.
install_python_tools() {
    if cmp -s scripts/requirements.txt .venv/requirements.txt && .venv/bin/python -c '' 2>/dev/null; then
        return
    fi
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || stop "python3 must be Python 3.11 or later."
    echo "Installing in .venv: $(grep -v '^#' scripts/requirements.txt | xargs)"
    python3 -m venv .venv
    .venv/bin/python -m pip install --quiet --disable-pip-version-check -r scripts/requirements.txt
    cp scripts/requirements.txt .venv/requirements.txt
}

# The toolkit is large, and the distributions' own are too old, so it is left to the user.
advise_on_cuda() {
    if command -v nvidia-smi >/dev/null &&
        ! PATH=$PATH:${CUDA_PATH:-}/bin:${CUDA_HOME:-}/bin:/usr/local/cuda/bin command -v nvcc >/dev/null; then
        echo "There is an NVIDIA driver but no nvcc. To use the GPU, install the CUDA toolkit, 12.8 or later, from"
        echo "https://developer.nvidia.com/cuda-downloads and run make again."
    fi
}

install_packages
[[ $job == build ]] || install_python_tools
advise_on_cuda
