//! Masks the command lines of workloads, wherever a node's tools and logs show them.
//!
//! Any program can take a secret in any position, so everything is masked except what an allow-list
//! keeps.

mod arguments;
mod dumps;
mod tables;

use crate::edit::{Edit, Piece};
use dumps::OpenField;
use tables::Table;

/// Lower-case literals, one of which is in every line that starts a table or holds a dump.
pub(super) const TRIGGERS: &[&str] = &[
    "command",
    "cmd",
    "args",
    "envvar",
    "keyvalue",
    "env:[",
    "env\":[",
    "envs:",
    "httpheader{",
    "exec: ",
    "execsync",
    "hook ([",
    "=== process",
    "process id",
    "process name",
    "process_name",
];

/// The table or field that began on an earlier line and may continue.
#[derive(Default)]
pub(super) struct Processes {
    table: Option<Table>,
    field: Option<OpenField>,
}

impl Processes {
    pub(super) fn is_idle(&self) -> bool {
        self.table.is_none() && self.field.is_none()
    }

    pub(super) fn find(&mut self, piece: Piece<'_>, edits: &mut Vec<Edit>) {
        let table = tables::find(piece, self.table, edits);
        let field = dumps::find(piece, self.field, edits);
        if piece.ends_line {
            (self.table, self.field) = (table, field);
        }
    }
}
