//! One simulated process's tasks. Dropping it ends them all at once, as a kill does.

use std::sync::Arc;

use tokio::runtime::{Builder, LocalOptions, LocalRuntime};
use tokio::sync::{Notify, oneshot};

pub struct Executor {
    runtime: LocalRuntime,
    idle: Arc<Notify>,
}

impl Executor {
    pub fn new() -> Executor {
        let idle = Arc::new(Notify::new());
        let on_park = idle.clone();
        let runtime = Builder::new_current_thread()
            .enable_time()
            .on_thread_park(move || on_park.notify_waiters())
            .build_local(LocalOptions::default());
        Executor { runtime: runtime.expect("a runtime without I/O needs nothing that can fail"), idle }
    }

    /// The receiver closes if the task's process ends first.
    pub fn spawn<T: 'static>(&self, task: impl Future<Output = T> + 'static) -> oneshot::Receiver<T> {
        let (sender, receiver) = oneshot::channel();
        self.runtime.spawn_local(async move { drop(sender.send(task.await)) });
        receiver
    }

    /// Does all that can be done without time passing.
    pub fn step(&self) {
        self.runtime.block_on(async {
            // Yielding makes the runtime look at its timers.
            tokio::task::yield_now().await;
            self.idle.notified().await;
        });
    }
}
