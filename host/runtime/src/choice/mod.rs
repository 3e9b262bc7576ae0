//! Decides which nodes a run covers, from `--node`, `-l`, `--sample` and `--shard`.

mod sample;
mod scope;
mod select;

pub use scope::Chosen;
pub(crate) use scope::{NodeScope, in_other_shard};
pub use select::{Choice, ChoiceError};
