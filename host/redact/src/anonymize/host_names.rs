//! What the rules for domains and for e-mail addresses both know about host names.

use crate::text::is_one_of;

/// Domains of public projects. They show what software runs, not who runs it, so they are kept.
const PUBLIC: &str = "apache.org cert-manager.io cilium.io cluster.local cncf.io containerd.io \
    coreos.com cri-o.io debian.org docker.com docker.io freedesktop.org gcr.io ghcr.io github.com \
    gke.io gnu.org go.dev golang.org google.com googleapis.com huggingface.co istio.io k3s.io \
    k8s-sigs.io k8s.io kernel.org kubernetes.io kubevirt.io mellanox.com nvcr.io nvidia.com \
    opencontainers.org openshift.com openshift.io operatorframework.io ovn.org \
    projectcalico.org prometheus.io quay.io redhat.com redhat.io rke2.io uber.org ubuntu.com \
    x-k8s.io";

pub(super) const EXTENSIONS: &str = "conf crt descr gz json log previous toml txt yaml";

pub(super) fn is_public(host: &str) -> bool {
    let second_level = host
        .rmatch_indices('.')
        .nth(1)
        .map_or(0, |(dot, _)| dot + 1);
    is_one_of(&host.as_bytes()[second_level..], PUBLIC)
}

/// Strips file extensions, since a file may be named after a host.
pub(super) fn without_extensions(word: &str) -> &str {
    match word.rsplit_once('.') {
        Some((rest, last)) if is_one_of(last.as_bytes(), EXTENSIONS) => without_extensions(rest),
        _ => word,
    }
}
