//! Clocks and sleeping. Each function returns `None` for a name that it does not know.

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use wasmtime::component::Val;
use wasmtime::{Result, bail};

use super::store::{Handle, Interface, Store, StoreState, constant, handle};
use crate::budget::TICK;

pub(super) fn monotonic(
    interface: &mut Interface<impl StoreState>,
    function: &str,
) -> Option<Result<()>> {
    Some(match function {
        "now" => interface.func_wrap(function, |_, (): ()| Ok((now(),))),
        "resolution" => constant(interface, function, Val::U64(1)),
        "subscribe-instant" => {
            interface.func_wrap(function, |store, (when,): (u64,)| handle(store, when))
        }
        "subscribe-duration" => interface.func_wrap(function, |store, (span,): (u64,)| {
            handle(store, now().saturating_add(span))
        }),
        _ => return None,
    })
}

pub(super) fn wall(
    interface: &mut Interface<impl StoreState>,
    function: &str,
) -> Option<Result<()>> {
    Some(match function {
        "now" => interface.func_new(function, |_, _, _, results| {
            let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            results.fill(datetime(since_1970));
            Ok(())
        }),
        "resolution" => constant(interface, function, datetime(Duration::from_nanos(1))),
        _ => return None,
    })
}

pub(super) fn poll(
    interface: &mut Interface<impl StoreState>,
    function: &str,
) -> Option<Result<()>> {
    Some(match function {
        "[method]pollable.ready" => interface.func_wrap(function, |mut store, (it,): (Handle,)| {
            Ok((store.data_mut().table().get(&it)?.ready_at <= now(),))
        }),
        "[method]pollable.block" => interface.func_wrap(function, |store, (it,): (Handle,)| {
            wait_for_any(store, &[it]).map(drop)
        }),
        "poll" => interface.func_wrap(function, |store, (all,): (Vec<Handle>,)| {
            Ok((wait_for_any(store, &all)?,))
        }),
        _ => return None,
    })
}

/// Returns the indices of the ready pollables. Unlike waiting for the cluster, sleeping is the
/// plugin's own choice, so it counts against its time limit.
fn wait_for_any(mut store: Store<impl StoreState>, pollables: &[Handle]) -> Result<Vec<u32>> {
    let guest = store.data_mut();
    let times = pollables
        .iter()
        .map(|pollable| Ok(guest.table().get(pollable)?.ready_at))
        .collect::<Result<Vec<u64>>>()?;
    let Some(&first) = times.iter().min() else {
        bail!("it polled an empty list, which would wait for ever");
    };
    while let Some(left) = first.checked_sub(now()) {
        guest.check_time()?;
        std::thread::sleep(TICK.min(Duration::from_nanos(left)));
    }
    let now = now();
    let ready = (0..).zip(times).filter(|(_, time)| *time <= now);
    Ok(ready.map(|(position, _)| position).collect())
}

/// Returns the monotonic time in nanoseconds.
fn now() -> u64 {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    u64::try_from(ORIGIN.elapsed().as_nanos()).unwrap_or(u64::MAX)
}

fn datetime(time: Duration) -> Val {
    Val::Record(vec![
        ("seconds".into(), Val::U64(time.as_secs())),
        ("nanoseconds".into(), Val::U32(time.subsec_nanos())),
    ])
}
