//! A cache that computes each key's value once, however many callers ask at the same time.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::Failure;

type Entry<V> = Arc<OnceCell<Result<V, Failure>>>;

/// Failures are cached too, so that all plugins see the same outcome.
pub(crate) struct Memo<K, V>(Mutex<HashMap<K, Entry<V>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Hash + Eq, V: Clone> Memo<K, V> {
    pub(crate) async fn get(
        &self,
        key: K,
        compute: impl Future<Output = Result<V, Failure>>,
    ) -> Result<V, Failure> {
        let entry = self.0.lock().entry(key).or_default().clone();
        entry.get_or_init(|| compute).await.clone()
    }

    /// Returns the entries that have been computed, without waiting for the others.
    pub(crate) fn finished(&self) -> Vec<(K, Result<V, Failure>)> {
        let entries = self.0.lock();
        let finished = entries
            .iter()
            .filter_map(|(key, entry)| Some((key.clone(), entry.get()?.clone())));
        finished.collect()
    }
}
