//! Links that findings give as their sources.

/// Makes the URL of a file of the operator's source, at the commit that these checks follow.
macro_rules! operator_source {
    ($path:literal) => {
        concat!(
            "https://github.com/NVIDIA/gpu-operator/blob/a22dbf671f2e26f9a1e342f8eea28e196235e110/",
            $path
        )
    };
}
pub(super) use operator_source;
