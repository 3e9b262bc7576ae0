//! Tests of the public interface.

mod anonymize;
mod evidence;
mod leaks;
mod objects;
mod processes;
mod properties;
mod site_rules;
mod streams;
mod support;
