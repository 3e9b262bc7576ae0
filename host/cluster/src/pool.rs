//! Slots that are given out in turn, with a fast lane for what should not wait.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

pub(crate) struct Pool {
    slots: Arc<Semaphore>,
    /// Its one holder is the only ordinary job that waits for a slot itself.
    front_of_line: Semaphore,
    /// Half of the slots: sick nodes may hang, and must leave some for the others.
    fast_lane: Arc<Semaphore>,
    gives_way_to: Precedence,
}

/// While anyone claims it, the ordinary jobs of some pools get no slots.
#[derive(Clone, Default)]
pub(crate) struct Precedence {
    claims: watch::Sender<usize>,
}

pub(crate) struct Claim<'a>(&'a Precedence);

/// Leave to work, until it is dropped.
#[derive(Default)]
pub struct Slot {
    permits: Vec<OwnedSemaphorePermit>,
    holds: Option<Exclusive>,
}

/// What one job at a time may use. Unlike with a lock, waiting reserves nothing.
#[derive(Clone, Default)]
pub(crate) struct Exclusive {
    is_taken: watch::Sender<bool>,
}

impl Pool {
    pub(crate) fn new(size: usize) -> Self {
        Self {
            slots: Arc::new(Semaphore::new(size)),
            front_of_line: Semaphore::new(1),
            fast_lane: Arc::new(Semaphore::new(size / 2)),
            gives_way_to: Precedence::default(),
        }
    }

    /// For the same slots.
    pub(crate) fn second_line(&self) -> Self {
        Self {
            slots: self.slots.clone(),
            fast_lane: self.fast_lane.clone(),
            ..Self::new(0)
        }
    }

    pub(crate) fn giving_way_to(self, precedence: &Precedence) -> Self {
        Self {
            gives_way_to: precedence.clone(),
            ..self
        }
    }

    /// A job may turn out to be urgent while it waits.
    pub(crate) async fn add_to(&self, slot: &mut Slot, urgent: impl Future<Output = ()>) {
        let overtake = async {
            urgent.await;
            slot.add(&self.fast_lane).await;
        };
        let wait_in_line = async {
            let front = self.front_of_line.acquire().await;
            let mut claims = self.gives_way_to.claims.subscribe();
            let _ = claims.wait_for(|claims| *claims == 0).await;
            front.ok()
        };
        let _front = tokio::select! {
            biased;
            () = overtake => None,
            front = wait_in_line => front,
        };
        slot.add(&self.slots).await;
    }
}

impl Precedence {
    pub(crate) fn claim(&self) -> Claim<'_> {
        self.claims.send_modify(|claims| *claims += 1);
        Claim(self)
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.claims.send_modify(|claims| *claims -= 1);
    }
}

impl Slot {
    pub(crate) async fn add(&mut self, limit: &Arc<Semaphore>) {
        // None is ever closed, so this always gives a permit.
        self.permits.extend(limit.clone().acquire_owned().await);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if let Some(held) = &self.holds {
            held.is_taken.send_replace(false);
        }
    }
}

impl Exclusive {
    /// It is taken last, so that a job far back in one line keeps it from no other. Each try that
    /// fails has lost to a job that runs.
    pub(crate) async fn with<F: Future<Output = Slot>>(&self, take_slot: impl Fn() -> F) -> Slot {
        let mut changes = self.is_taken.subscribe();
        loop {
            let _ = changes.wait_for(|is_taken| !is_taken).await;
            let mut slot = take_slot().await;
            if !self.is_taken.send_replace(true) {
                slot.holds = Some(self.clone());
                return slot;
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
                let mut slot = Slot::default();
                let when = std::future::poll_fn(|_| match urgent {
                    true => std::task::Poll::Ready(()),
                    false => std::task::Poll::Pending,
                });
                pool.add_to(&mut slot, when).await;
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
        let precedence = Precedence::default();
        let pool = Pool::new(4).giving_way_to(&precedence);
        let (mut one, mut other) = (Slot::default(), Slot::default());
        let mut claims = vec![precedence.claim(), precedence.claim()];
        let mut ordinary = Box::pin(pool.add_to(&mut one, std::future::pending()));
        assert!(pool.add_to(&mut other, async {}).now_or_never().is_some());
        while !claims.is_empty() {
            assert!((&mut ordinary).now_or_never().is_none());
            claims.pop();
        }
        assert!(ordinary.now_or_never().is_some());
    }

    #[test]
    fn rivals_for_what_is_exclusive_all_get_it_one_at_a_time() {
        for size in [1, 2, 8] {
            let (pool, gpu) = (Pool::new(size), Exclusive::default());
            let take_slot = || async {
                let mut slot = Slot::default();
                pool.add_to(&mut slot, std::future::pending()).await;
                slot
            };
            let mut waiting = Vec::from_iter((0..5).map(|_| Box::pin(gpu.with(take_slot))));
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
