//! One step of an updater, by DL4J's formulas.

use nd_core::{Result, UnaryOp, bail};

use super::check;
use crate::backend::training::{self as kernels, Decays, Method, Update};
use crate::{Expr, NdArray};

/// Moves `values` against their `gradient`, and advances the `moments`. All have one shape. Their
/// order in memory may change.
pub fn update(
    update: &Update,
    values: &mut NdArray,
    moments: &mut [NdArray],
    gradient: &NdArray,
) -> Result<()> {
    if moments.len() != update.method.moments() {
        bail!(Value, "update: {:?} does not have {} moments", update.method, moments.len());
    }
    moments.iter().chain([gradient]).try_for_each(|it| check(it, values.shape(), values))?;
    if values.place().is_host() {
        return kernels::update(
            update,
            &mut values.0,
            moments.iter_mut().map(|it| &mut it.0),
            &gradient.0,
        );
    }
    let mut g = gradient.lazy() * update.scale;
    if update.l1 != 0.0 {
        g = g + values.lazy().apply(UnaryOp::Sign) * update.l1;
    }
    if update.l2 != 0.0 {
        g = g + values.lazy() * update.l2;
    }
    let step = direction(update, &g, moments)? * update.corrected_rate();
    *values = (values.lazy() - (step + values.lazy() * update.decay)).eval()?;
    Ok(())
}

/// The step, before the [corrected rate](Update::corrected_rate) multiplies it.
fn direction(update: &Update, g: &Expr, moments: &mut [NdArray]) -> Result<Expr> {
    let mut set = |index: usize, new: &dyn Fn(Expr) -> Expr| -> Result<Expr> {
        moments[index] = new(moments[index].lazy()).eval()?;
        Ok(moments[index].lazy())
    };
    let mix = |decay: f64, new: Expr| move |old: Expr| old * decay + new.clone() * (1.0 - decay);
    let (square, g) = (g.clone().square(), || g.clone());
    Ok(match update.method {
        Method::Sgd | Method::NoOp => g(),
        Method::Nesterovs { momentum } => {
            let push = || g() * update.rate;
            push() - set(0, &|p| p * momentum - push())? * momentum
        }
        Method::Adam(Decays { beta1, beta2, epsilon }) => {
            set(0, &mix(beta1, g()))? / (set(1, &mix(beta2, square))?.sqrt() + epsilon)
        }
        Method::AmsGrad(Decays { beta1, beta2, epsilon }) => {
            let v = set(1, &mix(beta2, square))?;
            set(0, &mix(beta1, g()))? / (set(2, &|h| h.maximum(v.clone()))?.sqrt() + epsilon)
        }
        Method::Nadam(Decays { beta1, beta2, epsilon }) => {
            let ahead = mix(beta1, g())(set(0, &mix(beta1, g()))?);
            ahead / (set(1, &mix(beta2, square))?.sqrt() + epsilon)
        }
        Method::AdaMax(Decays { beta1, beta2, .. }) => {
            set(0, &mix(beta1, g()))? / set(1, &|s| (s * beta2).maximum(g().abs()) + 1e-32)?
        }
        Method::AdaBelief(Decays { beta1, beta2, epsilon }) => {
            let m = set(0, &mix(beta1, g()))?;
            let spread = mix(beta2, (g() - m.clone()).square());
            m / (set(1, &|s| spread(s) + epsilon)?.sqrt() + epsilon)
        }
        Method::AdaGrad { epsilon } => g() / (set(0, &|s| s + square.clone())?.sqrt() + epsilon),
        Method::RmsProp { decay, epsilon } => g() / (set(0, &mix(decay, square))?.sqrt() + epsilon),
        Method::AdaDelta { decay, epsilon } => {
            let size = (set(0, &mix(decay, square))? + epsilon).sqrt();
            let step = (g() * (moments[1].lazy() + epsilon).sqrt() / size).eval()?;
            moments[1] = mix(decay, step.lazy().square())(moments[1].lazy()).eval()?;
            step.lazy()
        }
    })
}
