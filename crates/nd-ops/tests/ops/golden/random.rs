use nd_ops::random::Rng;

use crate::checker::{check, device};

#[test]
fn draws_follow_their_definitions() {
    check("random", |case, _| {
        let (mut rng, dtype) = (Rng::new(0x0123_4567_89ab_cdef).to(device()), case.dtype());
        rng.permutation(3)?;
        match case.op.as_str() {
            "uniform" => rng.uniform(70, -1.0, 3.0, dtype),
            "exponential" => rng.exponential(70, 4.0, dtype),
            "normal" => rng.normal(70, 1.0, 0.5, dtype),
            "log_normal" => rng.log_normal(70, 1.0, 0.5, dtype),
            "bernoulli" => rng.bernoulli(70, 0.3, dtype),
            "integers" => rng.integers(70, -5..100, dtype),
            "permutation" => rng.permutation(70),
            op => unreachable!("{op}"),
        }
    });
}
