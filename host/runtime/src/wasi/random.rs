//! Random numbers from the operating system. The insecure interfaces get the same.

use wasmtime::{Result, format_err};

use super::store::{Interface, StoreState};
use crate::budget::{self, CALL_BYTES};

pub(super) fn define(
    interface: &mut Interface<impl StoreState>,
    function: &str,
) -> Option<Result<()>> {
    Some(match function {
        "get-random-bytes" | "get-insecure-random-bytes" => {
            interface.func_wrap(function, |_, (count,): (u64,)| Ok((bytes(count)?,)))
        }
        "get-random-u64" | "get-insecure-random-u64" => {
            interface.func_wrap(function, |_, (): ()| Ok((number()?,)))
        }
        "insecure-seed" => interface.func_wrap(function, |_, (): ()| Ok(((number()?, number()?),))),
        _ => return None,
    })
}

fn bytes(count: u64) -> Result<Vec<u8>> {
    let count = usize::try_from(count).unwrap_or(usize::MAX);
    budget::within(count <= CALL_BYTES, || {
        format!("it asked for more than {CALL_BYTES} random bytes at once")
    })?;
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes).map_err(unavailable)?;
    Ok(bytes)
}

fn number() -> Result<u64> {
    getrandom::u64().map_err(unavailable)
}

fn unavailable(error: getrandom::Error) -> wasmtime::Error {
    format_err!("this machine gave it no random numbers: {error}")
}
