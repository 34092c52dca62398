#!/usr/bin/env bash
# Tests and times nd4rs on this machine's first GPU. It needs Python with PyTorch, and fails if the
# GPU cannot be used. Arguments pick among the steps `tests`, `sanitizer` and `bench`.
set -uo pipefail
cd "$(dirname "$0")"
python=${PYTHON:-python3}

# PyTorch's wheels bring NVRTC and cuBLAS. Names without a version are looked for first, and only a
# toolkit has those, so the wheels get them here. Otherwise a toolkit's cuBLAS would be paired with
# the wheel's cuBLASLt, and timed against another release.
links=$(mktemp -d)
trap 'rm -r "$links"' EXIT
libraries=$("$python" -c '
import pathlib, sys
links = pathlib.Path(sys.argv[1])
found = [path.resolve() for folder in sys.path for path in pathlib.Path(folder).glob("nvidia/*/lib")]
for name in ("libnvrtc.so", "libcublas.so"):
    if files := [file for folder in found for file in folder.glob(name + ".*")]:
        (links / name).symlink_to(files[0])
print(":".join(map(str, [links, *found])))' "$links") || exit
export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export ND4RS_TEST_DEVICE=cuda:0 ND4RS_FIXTURES="$PWD/fixtures"

tests() {
    local failed=0
    ./gpu --ignored --skip emulated || failed=1
    ./ops golden:: || failed=1
    ./models golden:: running:: custom:: || failed=1
    ./tensorflow golden:: checks:: || failed=1
    return $failed
}

sanitizer() {
    local tool
    for tool in memcheck racecheck synccheck; do
        PATH="$PATH:/usr/local/cuda/bin" compute-sanitizer --tool "$tool" --error-exitcode 1 ./gpu --ignored agreement || return
    done
}

bench() {
    "$python" bench_gpu.py ./nd-bench-gpu
}

status=0
for step in ${*:-tests sanitizer bench}; do
    echo "== $step"
    case $step in
        tests | sanitizer | bench) "$step" ;;
        *) false ;;
    esac || { echo "== $step FAILED"; status=1; }
done
exit $status
