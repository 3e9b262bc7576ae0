//! The types and helpers that all WASI interfaces share.

use wasmtime::component::{LinkerInstance, Resource, ResourceTable, Val};
use wasmtime::{Result, StoreContextMut};

pub(super) type Interface<'a, T> = LinkerInstance<'a, T>;
pub(super) type Store<'a, T> = StoreContextMut<'a, T>;
pub(super) type Handle = Resource<Inert>;

/// What WASI needs from a plugin's store. Collectors and analyzers both implement it.
pub(crate) trait StoreState: 'static {
    fn table(&mut self) -> &mut ResourceTable;
    fn check_time(&self) -> Result<()>;
}

/// Stands for every WASI resource. Only those that wait for a clock have any state.
pub(super) struct Inert {
    /// When a pollable becomes ready, in nanoseconds of the monotonic clock.
    pub(super) ready_at: u64,
}

pub(super) fn handle(mut store: Store<impl StoreState>, ready_at: u64) -> Result<(Handle,)> {
    Ok((store.data_mut().table().push(Inert { ready_at })?,))
}

pub(super) fn constant(
    interface: &mut Interface<impl StoreState>,
    function: &str,
    value: Val,
) -> Result<()> {
    interface.func_new(function, move |store, _, arguments, results| {
        results.fill(value.clone());
        release(store, arguments)
    })
}

/// Drops borrowed handles, because Wasmtime traps if an untyped function keeps one.
pub(super) fn release(mut store: Store<impl StoreState>, arguments: &[Val]) -> Result<()> {
    for argument in arguments {
        if let Val::Resource(resource) = argument {
            resource.resource_drop(&mut store)?;
        }
    }
    Ok(())
}
