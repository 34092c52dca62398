use nd_core::{Axes, KeepDims, Result};
use nd_ops::Percentile::{Exclusive, Inclusive};
use nd_ops::{NdArray, math};

use crate::checker::{Case, check};

fn reduce(case: &Case, x: &NdArray, axes: impl Axes) -> Result<NdArray> {
    let percents = || case.arg::<Vec<f64>>("percents");
    match &*case.op {
        "nansum" => x.nansum(axes),
        "nanprod" => x.nanprod(axes),
        "nanmean" => x.nanmean(axes),
        "nanvar" => x.nanvar(axes),
        "nanstd" => x.nanstd(axes),
        "nanvar_ddof" => x.nanvar_ddof(0, axes),
        "nanstd_ddof" => x.nanstd_ddof(0, axes),
        "nanmin" => x.nanmin(axes),
        "nanmax" => x.nanmax(axes),
        "nanargmin" => x.nanargmin(axes),
        "nanargmax" => x.nanargmax(axes),
        "nanmedian" => x.nanmedian(axes),
        "nanpercentile" => x.nanpercentile(30.0, Exclusive, axes),
        "nanpercentiles" => x.nanpercentiles(&percents(), Inclusive, axes),
        "percentiles" => x.percentiles(&percents(), Inclusive, axes),
        op => unreachable!("{op}"),
    }
}

pub fn call(case: &Case, inputs: &[NdArray]) -> Result<Vec<NdArray>> {
    let (x, axis) = (&inputs[0], || case.arg::<isize>("axis"));
    let result = match &*case.op {
        "histogram" => {
            return math::histogram(x, case.arg("bins"), case.arg("range"))
                .map(|(counts, edges)| vec![counts, edges]);
        }
        "unique_all" => {
            return math::unique_all(x)
                .map(|found| vec![found.values, found.indices, found.inverse, found.counts]);
        }
        "histogram_with_edges" => math::histogram_with_edges(x, &inputs[1]),
        "bincount" => math::bincount(x, inputs.get(1), case.arg("least")),
        "cov" => math::cov(x, axis()),
        "cov_ddof" => math::cov_ddof(x, 0, axis()),
        "corrcoef" => math::corrcoef(x, axis()),
        "interp" => math::interp(x, &inputs[1], &inputs[2]),
        _ => match case.arg::<Option<Vec<isize>>>("axes") {
            None => reduce(case, x, ..),
            Some(axes) if case.arg("keep") => reduce(case, x, KeepDims(axes)),
            Some(axes) => reduce(case, x, axes),
        },
    };
    Ok(vec![result?])
}

#[test]
fn functions() {
    check("statistics", call);
}
