//! Finds the container in which a command runs. The pods come from the host's own lists, never from
//! a plugin.
//!
//! | file | job |
//! |---|---|
//! | `destination` | answers a plugin's questions about a place or a route |
//! | `route` | follows a route that a plugin declares |
//! | `place` | chooses one way onto each node, which all plugins share |
//! | `probe` | tries a way, to learn whether it works and whether the node has a shell |
//! | `debug_pods` | starts and removes the pods of `--debug-pods` |
//! | `state` | holds the choices that have been made, and the debug pods that exist |

mod debug_pods;
mod destination;
mod place;
mod probe;
mod route;
mod state;

pub(crate) use debug_pods::remove as remove_debug_pods;
pub(crate) use destination::{find, nodes, sick_nodes};
pub(crate) use state::{DebugPods, Places};
