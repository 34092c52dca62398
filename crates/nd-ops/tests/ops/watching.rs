//! The check for NaN and infinity, and the trace.

use nd_core::{Result, UnaryOp};
use nd_ops::debug::check_finite;
use nd_ops::{NdArray, array, math};

fn fault<R>(work: impl FnOnce() -> Result<R>) -> String {
    check_finite(work).map_or_else(|error| error.to_string(), |_| "none".into())
}

#[test]
fn the_first_op_to_make_one_is_named() {
    let x = array![[1.0f32, 0.0], [-1.0, 1e30]];
    let faults = [
        fault(|| x.try_add(&x)?.try_mul(&x)?.sum(..)),
        fault(|| x.matmul(&x)),
        fault(|| x.dup()?.view_mut()?.apply_in_place(UnaryOp::Sqrt)),
        fault(|| x.div_into(0, NdArray::full([2, 2], f32::NAN, x.dtype())?.view_mut()?)),
        fault(|| (1.0 / x.lazy()).eval()),
        fault(|| x.cast(nd_core::DType::F16)),
        // It takes the logarithm of 0 on its way, and what came in with a NaN is not blamed.
        fault(|| math::entropy(&array![0.0, 1.0], ..)),
        fault(|| array![f64::NAN].exp()),
    ];
    insta::assert_snapshot!(faults.join("\n"), @r"
    mul: made inf at [1, 1] from f32 [2, 2], f32 [2, 2]
    matmul: made inf at [1, 1] from f32 [2, 2], f32 [2, 2]
    sqrt: made NaN at [1, 0] from f32 [2, 2]
    div: made inf at [0, 0] from f32 [2, 2]
    eval: made inf at [0, 1] from f32 [2, 2]
    cast: made inf at [1, 1] from f32 [2, 2]
    none
    none
    ");
    assert!(x.matmul(&x).is_ok());
}

#[test]
#[should_panic = "div: made NaN at [0] from f64 [1], f64 [1]"]
fn an_operator_panics() {
    check_finite(|| array![0.0] / array![0.0]);
}

#[test]
#[cfg(feature = "tracing")]
fn each_op_is_one_event() -> Result<()> {
    let log = tempfile::NamedTempFile::new()?;
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).without_time();
    let x = array![[1.0f32, 2.0, 4.0]];
    let dispatch = tracing::Dispatch::new(subscriber.with_writer(log.reopen()?).finish());
    // With one subscriber alone, tracing asks the first thread that reaches an op whether to trace it,
    // and that may be another test's.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    tracing::dispatcher::with_default(&dispatch, || {
        math::standardize(&(&x + &x).transpose(), 0)?.argmax(..)
    })?;
    let log = std::fs::read_to_string(log)?;
    let (times, rest): (Vec<_>, Vec<_>) =
        log.split(' ').partition(|field| field.starts_with("nanoseconds="));
    assert_eq!(times.len(), 3);
    insta::assert_snapshot!(rest.join(" "), @r"
    TRACE nd4rs::op: op=add inputs=f32 [1, 3], f32 [1, 3] outputs=f32 [1, 3]
    TRACE nd4rs::op: op=standardize inputs=f32 [3, 1] outputs=f32 [3, 1]
    TRACE nd4rs::op: op=argmax inputs=f32 [3, 1] outputs=i64 []
    ");
    Ok(())
}
