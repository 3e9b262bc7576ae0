//! What all analyzers of one analysis share.

use std::time::Duration;

use gather_bundle::View;
use gather_redact::Redactor;
use tokio_util::sync::CancellationToken;

use super::redaction::Masking;

pub struct Analysis {
    pub view: View,
    /// For all that an analyzer reads and all that it concludes.
    pub redactor: Option<Redactor>,
    /// For each analyzer, including the time that the host takes to search for it.
    pub plugin_timeout: Duration,
    pub stop: CancellationToken,
}

impl Analysis {
    pub(super) fn masking(&self) -> Masking<'_> {
        Masking(self.redactor.as_ref())
    }
}
