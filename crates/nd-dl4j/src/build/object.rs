//! Any class and any value of DL4J's JSON.

use std::fmt;

use crate::config::json::Json;
use crate::config::{Activation, Settings, classes};

/// An object of one of DL4J's classes, such as an updater, a schedule, a loss or a kind of dropout.
///
/// ```
/// # use nd_dl4j::build::{Object, layer};
/// let noisy = layer::dense(8).with("idropout", Object::new("GaussianNoise").with("stddev", 0.1));
/// ```
#[derive(Clone, PartialEq)]
#[must_use]
pub struct Object(pub(crate) Settings);

impl Object {
    /// An object without fields. A class that is built in needs no package.
    pub fn new(class: &str) -> Self {
        Self(classes::object(class))
    }

    /// Sets a field, by its name in the JSON. Building fails if no class of DL4J has that name.
    pub fn with(self, key: &str, value: impl Into<Value>) -> Self {
        Self(self.0.with(key, value.into().0))
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

/// The value of a field: a number, a flag, a string, an activation, an [`Object`], or a list of those.
#[derive(Clone, Debug, PartialEq)]
pub struct Value(pub(crate) Json);

macro_rules! conversions {
    ($($name:ident: $type:ty => $json:expr;)+) => {$(
        impl From<$type> for Value {
            fn from($name: $type) -> Self {
                Self($json.into())
            }
        }
    )+};
}

conversions! {
    flag: bool => flag;
    whole: i32 => i64::from(whole);
    whole: i64 => whole;
    size: usize => size;
    number: f64 => number;
    text: &str => text;
    object: Object => object.0;
    function: Activation => classes::activation(&function);
}

impl<T: Into<Self>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self(Json::List(items.into_iter().map(|item| item.into().0).collect()))
    }
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Self {
        Vec::from(items).into()
    }
}
