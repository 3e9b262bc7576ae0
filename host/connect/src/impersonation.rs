//! Combines `--as` and `--as-group` with the kubeconfig's `as` fields. kube writes the headers.

use kube::client::ConfigExt;
use kube::client::middleware::ExtraHeadersLayer;

use crate::kubeconfig::{List, User};
use crate::{ConnectError, ConnectOptions};

pub(crate) struct Impersonation {
    /// The user to act as, or `None` if there is no impersonation.
    pub(crate) user: Option<String>,
    pub(crate) headers: ExtraHeadersLayer,
}

impl Impersonation {
    /// As in kubectl, each flag overrides its own field of the kubeconfig and no other.
    pub(crate) fn new(user: &User, options: &ConnectOptions) -> Result<Self, ConnectError> {
        let invalid = |problem, remedy| ConnectError::setting("the impersonation", problem, remedy);
        let flag = options.impersonate.as_deref();
        let name = flag.filter(|name| !name.is_empty());
        let name = name.or(user.as_user.given()).map(str::to_owned);
        let uid = user.as_uid.given().map(str::to_owned);
        let groups = match options.impersonate_groups.as_slice() {
            [] => strings(&user.as_groups),
            groups => groups.to_vec(),
        };
        let extras = &user.as_user_extra;
        let has_extras = extras.values().any(|values| !values.is_empty());
        if name.is_none() && (uid.is_some() || !groups.is_empty() || has_extras) {
            let problem = "has groups, a UID or extras but no user";
            return Err(invalid(problem, "name one with --as"));
        }

        let mut config = kube::Config::new(http::Uri::default());
        let login = &mut config.auth_info;
        login.impersonate = name.clone();
        login.impersonate_uid = uid;
        login.impersonate_groups = Some(groups);
        let extras = extras.iter().map(|(key, all)| (key.clone(), strings(all)));
        login.impersonate_user_extra = Some(extras.collect());
        let headers = config.extra_headers_layer().map_err(|_| {
            let problem = "has a name with a control character";
            invalid(problem, "remove the character")
        })?;
        Ok(Self {
            user: name,
            headers,
        })
    }
}

fn strings(list: &List<String>) -> Vec<String> {
    list.iter().map(|item| item.0.clone()).collect()
}
