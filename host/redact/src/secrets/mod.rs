//! Finds secrets: by the name before them, by their own shape, or by a site's rules.

mod assignment;
mod extent;
mod json;
mod line;
mod names;
mod object;
mod pairs;
mod private_key;
mod processes;
mod random;
mod redactor;
mod rules;
mod scanner;
mod shapes;
mod site;
mod triggers;
mod unnamed;
mod values;

pub use redactor::Redactor;
pub use site::RulesError;
