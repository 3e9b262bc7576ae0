//! Connects to servers and proxies on loopback, and compares the result with the real kubectl's.

mod certificates;
mod files;
mod lab;
mod logins;
mod messages;
mod oidc;
mod plugins;
mod proxies;
mod requests;
mod support;
