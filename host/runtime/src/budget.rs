//! The limits on one plugin. Exceeding a limit stops that plugin and no other.

use std::time::Duration;

use wasmtime::ResourceLimiter;

/// A guest that only computes notices its time limit or Ctrl-C within this time.
pub(crate) const TICK: Duration = Duration::from_millis(50);
pub(crate) const MEMORY_BYTES: usize = 256 << 20;
const TABLE_ELEMENTS: usize = 1 << 20;
pub(crate) const CALL_BYTES: usize = 16 << 20;
/// The longest name, selector, path or message.
pub(crate) const TEXT_BYTES: usize = 8 << 10;
pub(crate) const HANDLES: usize = 100_000;
/// A cluster of 5,000 nodes needs about a third of `JOBS` and of `FILES`.
pub(crate) const JOBS: u64 = 300_000;
pub(crate) const FILES: u64 = 300_000;
/// One limit for the small records that the host keeps for a plugin. `LINKS_ARE` lists them.
pub(crate) const LINKS: u64 = 1_000_000;
pub(crate) const LINKS_ARE: &str = "sections, dependencies, queue entries and filter names";
pub(crate) const REPORTS: u64 = 20_000;
pub(crate) const CAPTURE_BYTES: usize = 1 << 20;
pub(crate) const ALL_CAPTURES_BYTES: usize = 128 << 20;

/// The trap with which the host stops a plugin.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct OverLimit(pub(crate) String);

/// Sums up a plugin's memories and tables. Wasmtime's own limit is per memory, and a component may
/// have thousands of them.
#[derive(Default)]
pub(crate) struct Budget {
    memory_bytes: usize,
    table_elements: usize,
}

impl ResourceLimiter for Budget {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.memory_bytes = self.memory_bytes.saturating_add(to - from);
        within(self.memory_bytes <= MEMORY_BYTES, || {
            format!(
                "it asked for more than {} MiB of memory",
                MEMORY_BYTES >> 20
            )
        })?;
        Ok(true)
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.table_elements = self.table_elements.saturating_add(to - from);
        within(self.table_elements <= TABLE_ELEMENTS, || {
            format!("it asked for more than {TABLE_ELEMENTS} table elements")
        })?;
        Ok(true)
    }
}

/// Stops the plugin, with the message from `excess`, unless the limit holds.
pub(crate) fn within(limit_holds: bool, excess: impl FnOnce() -> String) -> wasmtime::Result<()> {
    match limit_holds {
        true => Ok(()),
        false => Err(OverLimit(excess()).into()),
    }
}

pub(crate) fn count(used: &mut u64, limit: u64, what: &str) -> wasmtime::Result<()> {
    *used += 1;
    within(*used <= limit, || {
        format!("it made more than {limit} {what}")
    })
}

/// Checks the length of text that the host keeps, which the guest's memory limit does not cover.
pub(crate) fn short(text: String) -> wasmtime::Result<String> {
    within(text.len() <= TEXT_BYTES, || {
        format!("it passed a name or path of more than {TEXT_BYTES} bytes")
    })?;
    Ok(text)
}

/// Cuts a plugin's message to the length that the host keeps.
pub(crate) fn clipped(text: &str) -> &str {
    &text[..text.floor_char_boundary(TEXT_BYTES)]
}
