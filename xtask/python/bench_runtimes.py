"""ONNX Runtime or OpenVINO, as the argument says, as a contestant of `cargo xtask bench`."""

import sys

import bench_onnx
from contest import Names, serve

BF16 = "_bf16"


def onnx_runtime() -> None:
    import onnxruntime

    def prepare(op: str, _: str, arrays: Names) -> tuple[str, Names] | None:
        if op.endswith(BF16):
            return None
        session = onnxruntime.InferenceSession(bench_onnx.model(op, len(arrays["a"])))
        return "run(None, feeds)[0]", {"run": session.run, "feeds": {"x": arrays["a"]}}

    onnxruntime.disable_telemetry_events()
    serve(onnxruntime.__version__, prepare)


def open_vino() -> None:
    import openvino

    core = openvino.Core()
    has_bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")

    def prepare(op: str, _: str, arrays: Names) -> tuple[str, Names] | None:
        if op.endswith(BF16) and not has_bf16:
            return None
        # Left to itself it computes in bf16 wherever it can.
        precision = "bf16" if op.endswith(BF16) else "f32"
        model = core.read_model(bench_onnx.model(op.removesuffix(BF16), len(arrays["a"])))
        settings = {"INFERENCE_PRECISION_HINT": precision, "PERFORMANCE_HINT": "LATENCY"}
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        request.set_input_tensor(openvino.Tensor(arrays["a"]))
        return "infer(share_outputs=True)[0]", {"infer": request.infer}

    serve(f"{openvino.__version__}, {'with' if has_bf16 else 'without'} bf16", prepare)


if __name__ == "__main__":
    {"onnxruntime": onnx_runtime, "openvino": open_vino}[sys.argv[1]]()
