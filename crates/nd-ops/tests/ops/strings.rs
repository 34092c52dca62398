//! String arrays are moved, compared and sorted, in every layout.

use nd_core::{ErrorKind, Result};
use nd_ops::{NdArray, PadMode, Scatter, array, math};

use crate::checker::LAYOUTS;

fn words(x: &NdArray) -> Result<String> {
    Ok(x.strings()?.collect::<Vec<_>>().join(" "))
}

#[test]
fn ops_that_need_no_arithmetic() -> Result<()> {
    for layout in LAYOUTS {
        let mut x = layout.of(&NdArray::from_strings(["pear", "fig", "éclair", "fig"], [2, 2])?);
        assert_eq!(x.get_str([-1, 0])?, "éclair");
        assert_eq!(words(&x.transpose().flatten()?)?, "pear éclair fig fig");
        assert_eq!(
            words(&NdArray::concat([&x, &x.flip(0)?], 1)?)?,
            "pear fig éclair fig éclair fig pear fig"
        );
        assert_eq!(words(&x.take(&array![0, 0], 1)?)?, "pear pear éclair éclair");
        assert_eq!(
            words(&x.pad_axis((1, 0), PadMode::Reflect, 1)?)?,
            "fig pear fig fig éclair fig"
        );
        assert_eq!(words(&x.sort(1)?)?, "fig pear fig éclair");
        assert_eq!(x.argsort_descending(0)?, array![[1i64, 0], [0, 1]]);
        let fig = NdArray::from_strings(["fig"], [])?;
        assert_eq!(words(&x.filter(&x.greater(&fig)?)?)?, "pear éclair");
        assert_eq!(math::is_in(&x, &fig)?, array![[false, true], [false, true]]);
        assert_eq!(math::unique(&x)?.1, array![2i64, 1, 1]);
        assert_eq!(words(&array![false, true].select(&x, &fig)?)?, "fig fig fig fig");

        assert_eq!(x.cumsum(0).unwrap_err().kind(), ErrorKind::DType);
        assert!(NdArray::concat([&x, &array![[1, 2]]], 0).is_err());
        x.view_mut()?.scatter(Scatter::Assign, &array![1], &fig, 0)?;
        assert_eq!(words(&x)?, "pear fig fig fig");
        x.view_mut()?.assign_where(&array![false, true], NdArray::from_strings(["-"], 1)?)?;
        assert_eq!(words(&x)?, "pear - fig -");
    }
    Ok(())
}
