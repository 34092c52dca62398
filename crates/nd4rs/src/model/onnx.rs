//! Writing a model as ONNX.
