//! The generated bindings for the world `analyzer`.

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "analyzer",
    imports: { default: trappable },
    with: {
        "gather:plugin/bundle.search": super::resources::Search,
        "gather:plugin/bundle.objects": super::resources::Objects,
        "gather:plugin/findings.finding": super::draft::Draft,
    },
});

pub(super) use self::gather::plugin as wit;
