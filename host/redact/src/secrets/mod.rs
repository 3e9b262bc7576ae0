//! Finds secrets: by the name before them, by their own form, or by a site's rules.
//!
//! `scanner` drives the search, line by line. Most rules have triggers: short literals, one of
//! which must be in a line before the rule is tried. To recognize a new kind of token, add it to
//! `shapes`. To recognize a new name of a secret, add it to `names`.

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
