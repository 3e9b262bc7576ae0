//! The standard streams. Input is empty, output is discarded, and no other streams exist.

use wasmtime::Result;
use wasmtime::component::Val;

use super::store::{Handle, Interface, StoreState, constant, handle};

/// How much a guest is told it may write at once.
const WRITE_BYTES: u64 = 64 << 10;

pub(super) fn streams(
    interface: &mut Interface<impl StoreState>,
    function: &str,
) -> Option<Result<()>> {
    let (stream, method) = function.strip_prefix("[method]")?.split_once('.')?;
    let answer = match (stream, method) {
        (_, "subscribe") => {
            return Some(interface.func_wrap(function, |store, _: (Handle,)| handle(store, 0)));
        }
        ("input-stream", _) | (_, "splice" | "blocking-splice") => {
            Err(Some(Box::new(Val::Variant("closed".into(), None))))
        }
        (_, "check-write") => Ok(Some(Box::new(Val::U64(WRITE_BYTES)))),
        _ => Ok(None),
    };
    Some(constant(interface, function, Val::Result(answer)))
}
