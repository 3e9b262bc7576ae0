//! What a plugin asked the host for. A bundle stores each request as one line of text.

mod model;
mod spelling;

pub use model::{ChosenNames, LogQuery, ObjectQuery, Output, Request};
