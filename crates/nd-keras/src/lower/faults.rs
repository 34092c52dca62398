//! The errors that lie before a tensor.

use std::rc::Rc;

use nd_core::{Error, ErrorKind, Result};

/// One error lists no more.
const MOST_FAULTS: usize = 32;

#[derive(Clone, Debug, Default)]
pub(crate) struct Faults(Vec<Rc<Error>>);

impl From<Error> for Faults {
    fn from(error: Error) -> Self {
        Self(vec![error.into()])
    }
}

impl Faults {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn extend(&mut self, other: &Self) {
        for fault in &other.0 {
            if self.0.len() <= MOST_FAULTS && !self.0.iter().any(|own| Rc::ptr_eq(own, fault)) {
                self.0.push(fault.clone());
            }
        }
    }

    pub fn into_result(self) -> Result<()> {
        let Some(first) = self.0.first() else { return Ok(()) };
        let is_unsupported = self.0.iter().any(|fault| fault.kind() == ErrorKind::Unsupported);
        let mut texts = Vec::from_iter(self.0.iter().take(MOST_FAULTS).map(|it| it.to_string()));
        texts.extend((self.0.len() > MOST_FAULTS).then(|| "and more".into()));
        let kind = if is_unsupported { ErrorKind::Unsupported } else { first.kind() };
        Err(Error::new(kind, texts.join("; ")))
    }
}
