//! The kinds of login that Docker stores for a registry.

/// A login. It does not implement `Debug`, so that it cannot be printed by accident.
pub(crate) enum Credential {
    Password {
        username: String,
        password: String,
    },
    /// A refresh token, which the token server exchanges for an access token.
    IdentityToken(String),
    /// An access token, which is sent to the registry directly.
    RegistryToken(String),
}
