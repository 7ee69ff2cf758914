//! Where this thread stands in the property that it runs.

use std::cell::RefCell;

use super::Property;

#[derive(Default)]
struct Run {
    /// Checks and designs are numbered only while a property runs.
    active: bool,
    property: Option<Property>,
    checks: usize,
    designs: usize,
    in_case: bool,
    /// The clock edges of the present case, on all its engines.
    edges: u64,
}

thread_local! {
    static RUN: RefCell<Run> = RefCell::default();
}

/// Runs a property from its first check. `work` must not panic.
pub(super) fn of<T>(property: Option<Property>, work: impl FnOnce() -> T) -> T {
    let outer = RUN.replace(Run { active: true, property, ..Run::default() });
    let result = work();
    RUN.set(outer);
    result
}

/// Runs one case. `work` must not panic.
pub(super) fn case<T>(work: impl FnOnce() -> T) -> T {
    let mark = |in_case| {
        RUN.with_borrow_mut(|run| {
            run.edges = 0;
            std::mem::replace(&mut run.in_case, in_case)
        })
    };
    let outer = mark(true);
    let result = work();
    mark(outer);
    result
}

/// The property, if it is a listed one.
pub(super) fn property() -> Option<Property> {
    RUN.with_borrow(|run| run.property)
}

/// The number of a check that begins.
pub(super) fn next_check() -> usize {
    next(|run| &mut run.checks).unwrap_or(0)
}

/// The number of a design that is built, unless a case builds it: then it depends on that case.
pub(super) fn next_design() -> Option<usize> {
    next(|run| &mut run.designs)
}

fn next(counter: impl FnOnce(&mut Run) -> &mut usize) -> Option<usize> {
    RUN.with_borrow_mut(|run| {
        (run.active && !run.in_case).then(|| {
            let counter = counter(run);
            std::mem::replace(counter, *counter + 1)
        })
    })
}

/// Counts an edge, and gives the number of those before it in this case.
pub(super) fn count_edge() -> u64 {
    RUN.with_borrow_mut(|run| {
        run.edges += 1;
        run.edges - 1
    })
}
