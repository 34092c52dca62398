#!/usr/bin/env bash
# Tests and times nd4rs on this machine's first GPU. It needs Python with PyTorch, and fails if the
# GPU cannot be used. Arguments pick among the steps `tests`, `bench` and `sanitizer`.
# It stops after LIMIT seconds, and each program after 40% of that. What has not ended by then has failed.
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
tar -xzf programs.tar.gz --no-same-owner -C "$scratch" || exit
export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:-/usr/local/cuda/lib64}" PATH="$PATH:/usr/local/cuda/bin"
export ND4RS_TEST_DEVICE=cuda:0 ND4RS_FIXTURES="$PWD/fixtures" ND4RS_BENCH_MODELS="$scratch/parameters"
export ND4RS_KERNEL_CACHE="$scratch/kernels" PYTHONDONTWRITEBYTECODE=1
# Otherwise a program that is stopped would take the messages of its failed tests with it.
export RUST_TEST_NOCAPTURE=1

skipped=(--skip emulated) sizes=()
if [[ -v ND4RS_EMULATOR ]]; then
    # The emulator is far too slow for the real sizes.
    skipped+=(--skip hardware) sizes=(--peer cpu --small) limit=${LIMIT:-3600}
fi

in_time() {
    local left=$((limit - SECONDS)) share=$((limit * 2 / 5))
    ((left > 0)) || { echo "no time is left for $*"; return 1; }
    timeout --kill-after 5 "$((left < share ? left : share))" "$@" && return
    (($? == 124)) && echo "$* has run out of time"
    return 1
}

tests() {
    local failed=0
    in_time "$scratch/gpu" --ignored "${skipped[@]}" || failed=1
    in_time "$scratch/ops" golden:: || failed=1
    in_time "$scratch/models" golden::newest running:: custom:: || failed=1
    in_time "$scratch/tensorflow" golden:: checks:: || failed=1
    return $failed
}

bench() {
    in_time "$python" bench_gpu.py "$scratch/nd-bench-gpu" networks "${sizes[@]}"
}

# Our kernels' names start alike, which leaves out those of cuBLAS.
sanitized() {
    local checker=(compute-sanitizer --error-exitcode 1 --kernel-name kns=nd4rs_ --tool "$1")
    # The emulator makes such checks itself.
    [[ -v ND4RS_EMULATOR ]] && checker=()
    in_time "${checker[@]}" "$scratch/gpu" --ignored --skip cut_into_parts "${@:2}"
}

sanitizer() {
    local failed=0
    sanitized memcheck agreement:: layers:: || failed=1
    # Only the reductions and their like share memory or have barriers.
    sanitized racecheck agreement:: layers::rows || failed=1
    sanitized synccheck agreement:: layers::rows || failed=1
    return $failed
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
