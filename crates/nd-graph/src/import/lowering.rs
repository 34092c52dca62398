//! What the lowering of a graph shares with that of its functions: the functions, and the limits.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use nd_core::{Result, bail};

use super::{Function, Import};

/// Of loops, branches and calls within each other. It also stops a function that calls itself.
const MOST_DEPTH: usize = 32;
/// A few functions that each call the next twice stand for a vast graph.
const LEAST_VISITS: usize = if cfg!(fuzzing) { 1 << 10 } else { 1 << 20 };

pub(super) struct Lowering<'a> {
    pub root: &'a dyn Import,
    pub has_checks: bool,
    /// Whether a loop or a branch takes in what only its checks read, and whether one has.
    pub feeds_checks: bool,
    pub has_fed_checks: Cell<bool>,
    functions: RefCell<HashMap<String, Rc<Function>>>,
    /// Whether a function holds a check.
    pub checking: RefCell<HashMap<String, bool>>,
    depth: Cell<usize>,
    visits_left: Cell<usize>,
}

impl<'a> Lowering<'a> {
    pub(super) fn new(root: &'a dyn Import, has_checks: bool) -> Self {
        let visits_left = Cell::new(LEAST_VISITS + root.bytes());
        Self {
            root,
            has_checks,
            feeds_checks: true,
            has_fed_checks: Cell::new(false),
            functions: RefCell::default(),
            checking: RefCell::default(),
            depth: Cell::new(0),
            visits_left,
        }
    }

    pub(super) fn function(&self, name: &str) -> Result<Rc<Function>> {
        if let Some(known) = self.functions.borrow().get(name) {
            return Ok(known.clone());
        }
        let function = Rc::new(self.root.function(name)?);
        self.functions.borrow_mut().insert(name.into(), function.clone());
        Ok(function)
    }

    /// Counts a look at a tensor with so many inputs, within a loop, a branch or a call.
    pub(super) fn visit(&self, inputs: usize) -> Result<()> {
        let count = if self.depth.get() == 0 { 0 } else { 1 + inputs };
        let left = self.visits_left.get().checked_sub(count);
        self.visits_left.set(left.unwrap_or(0));
        if left.is_none() {
            bail!(Limit, "the graph's calls, loops and branches expand to too many ops");
        }
        Ok(())
    }

    pub(super) fn nested<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let depth = self.depth.get();
        if depth == MOST_DEPTH {
            bail!(Limit, "calls, loops and branches are nested more than {MOST_DEPTH} deep");
        }
        self.depth.set(depth + 1);
        let result = self.visit(0).and_then(|()| work());
        self.depth.set(depth);
        result
    }
}
