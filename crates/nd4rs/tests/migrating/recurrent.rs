use nd4rs::rnn::Gate::{Candidate, Forget, Input, Output};
use nd4rs::rnn::{Gru, Lstm, ResetGate, Sru};

forms! {
    Given { steps, w3, w4, .. },
    Lstm::new(&w4, &w4, None, [Input, Forget, Candidate, Output])?.apply(&steps, None, None)?.0 => [[[0.369606]], [[0.811163]]];
    Lstm::new(&w4, &w4, None, [Input, Candidate, Forget, Output])?.apply(&steps, None, None)?.0 => [[[0.369606]], [[0.811163]]];
    Gru::new(&w3, &w3, None, ResetGate::After)?.apply(&steps, None, None)?.0 => [[[0.204824]], [[0.281315]]];
    Gru::new(&w3, &w3, None, ResetGate::Before)?.apply(&steps, None, None)?.0 => [[[0.204824]], [[0.281315]]];
    Sru::new(&w3, None)?.apply(&steps, None, None)?.0 => [[[0.460946]], [[0.628126]]];
}
