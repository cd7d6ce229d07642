//! Thread pool, memory limit, cancellation and progress reporting for one call.

pub(crate) mod buffer;
pub(crate) mod simd;
pub(crate) mod sort;
pub(crate) mod spill;
pub mod wire;

use crate::error::bail;
use crate::{Error, Hint, Result};
use rayon_core::{ThreadPool, ThreadPoolBuilder};
use spill::{SpillArea, StorageFootprint};
use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// Buffer memory that each thread needs, independent of the input size.
const THREAD_BUFFER_BYTES: usize = 16 << 20;
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Resources {
    pub thread_count: usize,
    /// The memory limit.
    pub memory_bytes: usize,
    pub spill_dir: PathBuf,
}

impl Resources {
    /// Returns the number of cores available to this process, within any container quota.
    pub fn count_available_cores() -> usize {
        thread::available_parallelism().map_or(1, usize::from)
    }

    /// Returns the number of bytes available without swapping, or 0 if the system does not report
    /// it.
    pub fn query_free_memory() -> u64 {
        sysinfo::System::new().map_or(0, |mut system| {
            system.refresh_memory();
            // On macOS, `available_memory` includes the active pages of other processes.
            system.total_memory().saturating_sub(system.used_memory())
        })
    }
}

/// A callback that is invoked periodically on the calling thread, with the started and total task
/// counts. Returning `false` cancels the call.
pub type ProgressCallback<'a> = &'a (dyn Fn(usize, usize) -> bool + Sync);

/// Runs the tasks of one call in parallel, within its thread and memory limits.
pub struct Runtime<'a> {
    /// The resource limits, with the `resident` memory already subtracted.
    resources: Resources,
    /// The footprint of the loaded graphs.
    resident: StorageFootprint,
    progress_callback: ProgressCallback<'a>,
    caller_thread: ThreadId,
    last_poll: Mutex<Instant>,
    cancelled: AtomicBool,
    started_task_count: AtomicUsize,
    total_task_count: AtomicUsize,
}

impl<'a> Runtime<'a> {
    pub fn new(resources: &Resources, progress_callback: ProgressCallback<'a>) -> Self {
        Self::with_reserved_memory(resources, StorageFootprint::default(), progress_callback)
    }

    /// Creates a runtime whose memory limit is reduced by `resident`, the loaded graphs' footprint.
    pub fn with_reserved_memory(
        resources: &Resources,
        resident: StorageFootprint,
        progress_callback: ProgressCallback<'a>,
    ) -> Self {
        let mut resources = resources.clone();
        resources.memory_bytes = resources.memory_bytes.saturating_sub(resident.memory_bytes);
        resources.thread_count =
            (resources.thread_count.min(resources.memory_bytes / THREAD_BUFFER_BYTES)).max(1);
        Self {
            resources,
            resident,
            progress_callback,
            caller_thread: thread::current().id(),
            last_poll: Mutex::new(Instant::now()),
            cancelled: AtomicBool::new(false),
            started_task_count: AtomicUsize::new(0),
            total_task_count: AtomicUsize::new(0),
        }
    }

    pub(crate) fn thread_count(&self) -> usize {
        self.resources.thread_count
    }

    /// Returns the memory limit in bytes, raised to at least `THREAD_BUFFER_BYTES`.
    pub(crate) fn memory_budget(&self) -> usize {
        self.resources.memory_bytes.max(THREAD_BUFFER_BYTES)
    }

    /// Creates a spill area whose budget is the memory limit divided by `limit_divisor`.
    pub(crate) fn create_spill_area(&self, limit_divisor: usize) -> SpillArea {
        SpillArea::new(self.resources.memory_bytes / limit_divisor, &self.resources.spill_dir)
    }

    /// Returns a memory error if `byte_count` exceeds half of the memory budget. The error names
    /// `operation` and suggests a sufficient `memory_limit`.
    pub fn check_memory(&self, operation: &str, byte_count: usize) -> Result<()> {
        if byte_count > self.memory_budget() / 2 {
            // A higher limit keeps more of the graphs in memory, possibly in a store twice as
            // large, but they never occupy more than half of the limit.
            let required_bytes = byte_count.saturating_mul(2);
            let graph_bytes = required_bytes
                .min(2 * (self.resident.memory_bytes + self.resident.disk_bytes))
                .max(self.resident.memory_bytes);
            let sufficient_limit =
                (required_bytes.saturating_add(graph_bytes).div_ceil(1 << 20) as u128) << 20;
            bail!(
                Memory,
                [Hint::new("memory_limit")
                    .with_value(sufficient_limit.to_string())
                    .with_suffix("or more")],
                "{operation} needs about {} MiB, which exceeds the memory limit",
                sufficient_limit >> 20
            );
        }
        Ok(())
    }

    /// Returns a runtime with as many threads as can each allocate `per_thread_bytes`, in addition
    /// to `shared_bytes` that are allocated once.
    pub(crate) fn limit_threads_by_memory(
        &self,
        operation: &str,
        shared_bytes: usize,
        per_thread_bytes: usize,
    ) -> Result<Self> {
        self.check_memory(operation, shared_bytes + per_thread_bytes)?;
        let mut resources = self.resources.clone();
        resources.thread_count = self
            .thread_count()
            .min((self.memory_budget() / 2 - shared_bytes) / per_thread_bytes.max(1));
        Ok(Self { resident: self.resident, ..Self::new(&resources, self.progress_callback) })
    }

    /// Returns an error if the call has been cancelled. Long tasks call this between steps.
    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if !self.cancelled.load(Relaxed) && thread::current().id() == self.caller_thread {
            let mut last_poll = self.last_poll.lock().unwrap();
            if last_poll.elapsed() >= POLL_INTERVAL {
                let should_continue = (self.progress_callback)(
                    self.started_task_count.load(Relaxed),
                    self.total_task_count.load(Relaxed),
                );
                self.cancelled.store(!should_continue, Relaxed);
                *last_poll = Instant::now();
            }
        }
        if self.cancelled.load(Relaxed) {
            return Err(Error::Interrupted);
        }
        Ok(())
    }

    /// Runs `work` on every task, and returns each thread's state. If several tasks fail, returns
    /// the error with the lowest task index.
    pub(crate) fn fold<T, S: Send>(
        &self,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        init: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, T) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        self.fold_with_threads(self.thread_count(), tasks, init, work)
    }

    /// Runs [`Self::fold`] on at most `max_threads` threads.
    pub(crate) fn fold_with_threads<T, S: Send>(
        &self,
        max_threads: usize,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        init: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, T) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let worker_count =
            (max_threads.min(self.thread_count()).min(tasks.len())).saturating_sub(1);
        self.total_task_count.store(tasks.len(), Relaxed);
        let queue = Mutex::new(tasks.enumerate());
        let states = Mutex::new(Vec::new());
        let errors = Mutex::new(Vec::new());
        let drain_queue = || {
            let mut state = init();
            while errors.lock().unwrap().is_empty() {
                let Some((index, task)) = queue.lock().unwrap().next() else {
                    break;
                };
                self.started_task_count.store(index, Relaxed);
                if let Err(error) = self.check_cancelled().and_then(|()| work(&mut state, task)) {
                    errors.lock().unwrap().push((index, error));
                }
            }
            states.lock().unwrap().push(state);
        };
        match (worker_count > 0).then(|| get_thread_pool(self.thread_count() - 1)).flatten() {
            Some(pool) => self.run_in_pool(&pool, worker_count, &drain_queue),
            None => drain_queue(),
        }
        self.check_cancelled()?;
        match (errors.into_inner().unwrap().into_iter()).min_by_key(|(index, _)| *index) {
            Some((_, error)) => Err(error),
            None => Ok(states.into_inner().unwrap()),
        }
    }

    /// Runs `work` on every task, and returns the results in task order.
    pub(crate) fn map<T, R: Send>(
        &self,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        work: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.map_with_threads(self.thread_count(), tasks, || (), |(), task| work(task))
    }

    /// Runs [`Self::map`] on at most `max_threads` threads, each with its own scratch space.
    pub(crate) fn map_with_threads<T, S: Send, R: Send>(
        &self,
        max_threads: usize,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let states = self.fold_with_threads(
            max_threads,
            tasks.enumerate(),
            || (scratch(), Vec::new()),
            |(scratch, results), (index, task)| {
                results.push((index, work(scratch, task)?));
                Ok(())
            },
        )?;
        let mut results: Vec<_> = states.into_iter().flat_map(|(_, results)| results).collect();
        results.sort_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// Runs `job` on the calling thread and on `worker_count` pool threads, and polls for
    /// cancellation until all have finished.
    fn run_in_pool(&self, pool: &ThreadPool, worker_count: usize, job: &(dyn Fn() + Sync)) {
        struct CompletionGuard<'a>(&'a AtomicUsize, &'a thread::Thread);
        impl Drop for CompletionGuard<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Relaxed);
                self.1.unpark();
            }
        }
        let (active_count, caller) = (AtomicUsize::new(worker_count), thread::current());
        pool.in_place_scope(|scope| {
            for _ in 0..worker_count {
                scope.spawn(|_| {
                    let _guard = CompletionGuard(&active_count, &caller);
                    job();
                });
            }
            job();
            // Unparking a thread takes longer than a short task, so spin first.
            let wait_start = Instant::now();
            while active_count.load(Relaxed) > 0 {
                if wait_start.elapsed() < Duration::from_micros(500) {
                    thread::yield_now();
                } else {
                    thread::park_timeout(POLL_INTERVAL);
                    let _ = self.check_cancelled();
                }
            }
        });
    }
}

/// Returns the value of `cell`, and initializes it with `init` if it is empty. Threads may run
/// `init` concurrently, because blocking on another thread could not be cancelled.
pub(crate) fn get_or_try_init<T>(
    cell: &OnceLock<T>,
    init: impl FnOnce() -> Result<T>,
) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => init().map(|value| cell.get_or_init(|| value)),
    }
}

/// Returns the calling thread's pool, or `None` if no more threads can be spawned. A global pool
/// would deadlock in a forked child process, where its threads no longer exist.
fn get_thread_pool(thread_count: usize) -> Option<Rc<ThreadPool>> {
    thread_local! {
        static POOL: RefCell<Option<(u32, Rc<ThreadPool>)>> = const { RefCell::new(None) };
    }
    POOL.with_borrow_mut(|cached| {
        let process_id = std::process::id();
        match cached.take() {
            Some(inherited) if inherited.0 != process_id => std::mem::forget(inherited),
            Some(entry) if entry.1.current_num_threads() == thread_count => *cached = Some(entry),
            _ => {}
        }
        if cached.is_none() {
            let pool = ThreadPoolBuilder::new().num_threads(thread_count).build().ok()?;
            *cached = Some((process_id, Rc::new(pool)));
        }
        cached.as_ref().map(|(_, pool)| pool.clone())
    })
}
