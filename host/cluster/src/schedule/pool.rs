//! The queues from which the gates are built.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

/// A fixed number of slots, given out first come, first served, with a fast lane for urgent jobs.
pub(super) struct Pool {
    slots: Arc<Semaphore>,
    /// Ordinary jobs queue here, and only the first waits for `slots`. An urgent job skips this
    /// queue, so it has at most one ordinary job ahead of it.
    front_of_queue: Semaphore,
    /// Caps urgent jobs at half of the slots, because their nodes are sick and may hang.
    fast_lane: Arc<Semaphore>,
    yields_to: Priority,
}

/// While anyone claims this, the pools that yield to it give no slots to ordinary jobs.
#[derive(Clone, Default)]
pub(super) struct Priority {
    claims: watch::Sender<usize>,
}

/// A claim on a [`Priority`], released on drop.
pub(super) struct Claim<'a>(&'a Priority);

/// The slots that one job holds, released on drop.
#[derive(Default)]
pub(super) struct Slots {
    permits: Vec<OwnedSemaphorePermit>,
    exclusive: Option<Exclusive>,
}

/// A resource that one job at a time may use. Unlike with a mutex, waiting for it reserves nothing.
#[derive(Clone, Default)]
pub(super) struct Exclusive {
    is_taken: watch::Sender<bool>,
}

impl Pool {
    pub(super) fn new(size: usize) -> Self {
        Self {
            slots: Arc::new(Semaphore::new(size)),
            front_of_queue: Semaphore::new(1),
            fast_lane: Arc::new(Semaphore::new(size / 2)),
            yields_to: Priority::default(),
        }
    }

    /// Returns a pool with its own queue that shares this pool's slots.
    pub(super) fn second_queue(&self) -> Self {
        Self {
            slots: self.slots.clone(),
            fast_lane: self.fast_lane.clone(),
            ..Self::new(0)
        }
    }

    pub(super) fn yielding_to(self, priority: &Priority) -> Self {
        Self {
            yields_to: priority.clone(),
            ..self
        }
    }

    /// Waits for a slot and adds it to `held`. The job moves to the fast lane if `urgent` completes
    /// while it waits.
    pub(super) async fn take(&self, held: &mut Slots, urgent: impl Future<Output = ()>) {
        let overtake = async {
            urgent.await;
            held.take(&self.fast_lane).await;
        };
        let wait_in_queue = async {
            let front = self.front_of_queue.acquire().await;
            let mut claims = self.yields_to.claims.subscribe();
            let _ = claims.wait_for(|claims| *claims == 0).await;
            front.ok()
        };
        let _front = tokio::select! {
            biased;
            () = overtake => None,
            front = wait_in_queue => front,
        };
        held.take(&self.slots).await;
    }
}

impl Priority {
    pub(super) fn claim(&self) -> Claim<'_> {
        self.claims.send_modify(|claims| *claims += 1);
        Claim(self)
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.claims.send_modify(|claims| *claims -= 1);
    }
}

impl Slots {
    pub(super) async fn take(&mut self, from: &Arc<Semaphore>) {
        // No semaphore is ever closed, so this always gets a permit.
        self.permits.extend(from.clone().acquire_owned().await);
    }

    pub(super) fn holds_exclusive(&self) -> bool {
        self.exclusive.is_some()
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        if let Some(exclusive) = &self.exclusive {
            exclusive.is_taken.send_replace(false);
        }
    }
}

impl Exclusive {
    /// Waits until the resource is free, takes the job's slots, and only then takes the resource.
    ///
    /// A job far back in one pool's queue therefore does not block jobs of other pools. If another
    /// job was faster, the slots are released and this starts over. The other job is then running,
    /// so the run as a whole always makes progress.
    pub(super) async fn take_after<F: Future<Output = Slots>>(
        &self,
        take_slots: impl Fn() -> F,
    ) -> Slots {
        let mut changes = self.is_taken.subscribe();
        loop {
            let _ = changes.wait_for(|is_taken| !is_taken).await;
            let mut slots = take_slots().await;
            if !self.is_taken.send_replace(true) {
                slots.exclusive = Some(self.clone());
                return slots;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn urgent_jobs_overtake_but_hold_only_half_of_the_slots() {
        let pool = Pool::new(4);
        let job = |urgent: bool| {
            let pool = &pool;
            Box::pin(async move {
                let mut slot = Slots::default();
                let when = std::future::poll_fn(|_| match urgent {
                    true => std::task::Poll::Ready(()),
                    false => std::task::Poll::Pending,
                });
                pool.take(&mut slot, when).await;
                slot
            })
        };
        // Jobs 0 to 9 are ordinary, and 10 to 13 urgent.
        let mut waiting = Vec::from_iter((0..14).map(|number| (number, job(number >= 10))));
        let (mut order, mut running) = (Vec::new(), Vec::new());
        while !waiting.is_empty() {
            waiting.retain_mut(|(number, job)| {
                let Some(slot) = job.now_or_never() else {
                    return true;
                };
                order.push(*number);
                running.push((*number, slot));
                false
            });
            // The urgent ones hang.
            running.retain(|(number, _)| *number >= 10);
            if running.len() == 4 {
                break;
            }
        }
        let place = |number| order.iter().position(|it| *it == number).unwrap();
        assert!(place(10) < place(6) && place(11) < place(6), "{order:?}");
        assert!(place(12) > place(9), "{order:?}");
    }

    #[test]
    fn only_ordinary_jobs_give_way_and_only_until_the_last_claim_ends() {
        let priority = Priority::default();
        let pool = Pool::new(4).yielding_to(&priority);
        let (mut one, mut other) = (Slots::default(), Slots::default());
        let mut claims = vec![priority.claim(), priority.claim()];
        let mut ordinary = Box::pin(pool.take(&mut one, std::future::pending()));
        assert!(pool.take(&mut other, async {}).now_or_never().is_some());
        while !claims.is_empty() {
            assert!((&mut ordinary).now_or_never().is_none());
            claims.pop();
        }
        assert!(ordinary.now_or_never().is_some());
    }

    #[test]
    fn every_job_gets_an_exclusive_resource_one_at_a_time() {
        for size in [1, 2, 8] {
            let (pool, gpu) = (Pool::new(size), Exclusive::default());
            let take_slot = || async {
                let mut slot = Slots::default();
                pool.take(&mut slot, std::future::pending()).await;
                slot
            };
            let mut waiting = Vec::from_iter((0..5).map(|_| Box::pin(gpu.take_after(take_slot))));
            for left in (0..5).rev() {
                let mut running = Vec::new();
                for _ in 0..10 {
                    waiting
                        .retain_mut(|job| job.now_or_never().map(|it| running.push(it)).is_none());
                }
                assert_eq!((running.len(), waiting.len()), (1, left), "{size}");
            }
        }
    }
}
