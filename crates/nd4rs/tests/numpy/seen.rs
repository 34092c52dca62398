//! What a form gives, as the JSON in which NumPy's results are recorded.

use nd4rs::{DType, NdArray};
use serde_json::{Value, json};

pub fn agree(seen: &Value, expected: &Value) -> bool {
    match (seen, expected) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| agree(a, b))
        }
        // The record of a random array has no values.
        (Value::Object(a), Value::Object(b)) => b.iter().all(|(key, b)| agree(&a[key], b)),
        // A Rust number stands for one of NumPy's scalars.
        (Value::Number(_) | Value::Bool(_), Value::Object(b)) => {
            let number = seen.as_bool().map_or(seen.clone(), |is_true| json!(u8::from(is_true)));
            b["shape"] == json!([]) && agree(&number, &b["values"][0])
        }
        _ => match (seen.as_f64(), expected.as_f64()) {
            (Some(a), Some(b)) => (a - b).abs() <= 1e-10,
            _ => seen == expected,
        },
    }
}

pub trait Seen {
    fn json(&self) -> Value;
}

impl Seen for NdArray {
    fn json(&self) -> Value {
        let values = self.cast(DType::F64).unwrap().to_vec::<f64>().unwrap();
        json!({"dtype": self.dtype().to_string(), "shape": self.shape(), "values": values})
    }
}

impl Seen for (NdArray, NdArray) {
    fn json(&self) -> Value {
        json!([self.0.json(), self.1.json()])
    }
}

impl Seen for Vec<NdArray> {
    fn json(&self) -> Value {
        self.iter().map(Seen::json).collect()
    }
}

macro_rules! plain {
    ($($type:ty),+) => {$(
        impl Seen for $type {
            fn json(&self) -> Value {
                json!(self)
            }
        }
    )+};
}
plain!((), bool, f64, String, Vec<f64>, &[usize], (usize, usize, usize));
