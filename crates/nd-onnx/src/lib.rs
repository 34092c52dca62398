//! Writing models as ONNX.
#![forbid(unsafe_code)]
