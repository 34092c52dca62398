#!/usr/bin/env bash
# Tests and times nd4rs on this machine's first GPU. It needs Python with PyTorch, and fails if the
# GPU cannot be used. Arguments pick among the steps `tests`, `bench` and `sanitizer`.
# It stops after LIMIT seconds, and what has not ended by then has failed.
set -uo pipefail
cd "$(dirname "$0")"
python=${PYTHON:-python3}
limit=${LIMIT:-570}

# PyTorch's wheels bring NVRTC and cuBLAS, and both sides should be timed on the same ones.
libraries=$("$python" -c '
import pathlib, sys
print(*(f"{path.resolve()}:" for folder in sys.path for path in pathlib.Path(folder).glob("nvidia/*/lib")), sep="")') || exit
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:-/usr/local/cuda/lib64}" PATH="$PATH:/usr/local/cuda/bin"
export ND4RS_TEST_DEVICE=cuda:0 ND4RS_FIXTURES="$PWD/fixtures" ND4RS_BENCH_MODELS="$scratch"
export ND4RS_KERNEL_CACHE="$scratch/kernels" PYTHONDONTWRITEBYTECODE=1

skipped=(--skip emulated) sizes=() sanitizer=(compute-sanitizer --error-exitcode 1 --tool)
if [[ -v ND4RS_EMULATOR ]]; then
    # The emulator makes the sanitizer's checks itself, and is far too slow for the real sizes.
    skipped+=(--skip hardware) sizes=(--peer cpu --small) sanitizer=(env --unset) limit=${LIMIT:-3600}
fi

in_time() {
    timeout "$((limit > SECONDS ? limit - SECONDS : 1))" "$@" && return
    (($? == 124)) && echo "$1 has run out of time"
    return 1
}

tests() {
    local failed=0
    in_time ./gpu --ignored "${skipped[@]}" || failed=1
    in_time ./ops golden:: || failed=1
    in_time ./models golden::newest running:: custom:: || failed=1
    in_time ./tensorflow golden:: checks:: || failed=1
    return $failed
}

bench() {
    in_time "$python" bench_gpu.py ./nd-bench-gpu networks "${sizes[@]}"
}

sanitizer() {
    in_time "${sanitizer[@]}" memcheck ./gpu --ignored agreement:: layers:: || return
    # Only the reductions and their like share memory or have barriers.
    local tool
    for tool in racecheck synccheck; do
        in_time "${sanitizer[@]}" "$tool" ./gpu --ignored agreement:: layers::rows || return
    done
}

status=0
for step in ${*:-tests bench sanitizer}; do
    echo "== ($SECONDS s) $step"
    case $step in
        tests | bench | sanitizer) "$step" ;;
        *) false ;;
    esac || { echo "== $step FAILED"; status=1; }
done
echo "== ($SECONDS s) done"
exit $status
