//! Runs the tasks of one graph: in parallel if it is large, or else on the thread that owns it.

use crate::{Result, Runtime};

#[derive(Clone, Copy)]
pub(super) struct Scheduler<'a> {
    pub runtime: &'a Runtime<'a>,
    pub is_parallel: bool,
}

impl Scheduler<'_> {
    /// Runs `work` on every task. Returns the results in task order, and each thread's state.
    pub fn map_with_state<T, S: Send, R: Send>(
        self,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        init: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, T) -> Result<R> + Sync,
    ) -> Result<(Vec<R>, Vec<S>)> {
        if !self.is_parallel {
            // A nested `Runtime::fold` would overwrite the progress of the loop over graphs.
            let mut state = init();
            let results = tasks
                .map(|task| self.runtime.check_cancelled().and_then(|()| work(&mut state, task)));
            return Ok((results.collect::<Result<_>>()?, vec![state]));
        }
        let mut results: Vec<Option<R>> = (0..tasks.len()).map(|_| None).collect();
        let states =
            self.runtime.fold(tasks.zip(&mut results), init, |state, (task, result)| {
                work(state, task).map(|value| *result = Some(value))
            })?;
        Ok((results.into_iter().flatten().collect(), states))
    }

    /// Runs `work` on every task, and returns the results in task order.
    pub fn map<T, R: Send>(
        self,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        work: impl Fn(T) -> R + Sync,
    ) -> Result<Vec<R>> {
        Ok(self.map_with_state(tasks, || (), |(), task| Ok(work(task)))?.0)
    }

    /// Checks for cancellation at regular values of `iteration`, in a sequential loop.
    #[inline(always)]
    pub fn poll(self, iteration: usize) -> Result<()> {
        if iteration % 4096 == 4095 { self.runtime.check_cancelled() } else { Ok(()) }
    }
}

/// Returns the elementwise sum of `rows`, in order.
pub(super) fn sum_rows<const N: usize>(rows: impl IntoIterator<Item = [f64; N]>) -> [f64; N] {
    rows.into_iter().fold([0.0; N], |sums, row| std::array::from_fn(|i| sums[i] + row[i]))
}
