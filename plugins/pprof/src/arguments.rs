//! The operator's command line, read as Go's `flag` package reads it.

use gather_kube::Json;
use gather_sdk::Value;

/// Checks the operator's container, because a pod in a crash loop also has the phase `Running`.
pub(crate) fn is_running(pod: &Value) -> bool {
    let name = &container(pod)["name"];
    let mut statuses = pod["status"]["containerStatuses"].items().iter();
    statuses.any(|status| status["name"] == *name && status["state"]["running"].is_object())
}

/// Returns the port of an address flag, or `None` if that server is off. If the address has no
/// port, the error holds the address.
pub(crate) fn port(pod: &Value, flag: &str, default: Option<u16>) -> Result<Option<u16>, String> {
    let container = container(pod);
    let Some(address) = last_value(container, flag) else {
        return Ok(default);
    };
    let address = expanded(address, container);
    match address.as_str() {
        "" => Ok(default),
        "0" => Ok(None),
        _ => {
            let port = address.rsplit_once(':').and_then(|(_, n)| n.parse().ok());
            port.filter(|port| *port != 0).map(Some).ok_or(address)
        }
    }
}

/// Finds the operator's container by name, because a service mesh may put its own first.
fn container(pod: &Value) -> &Value {
    let all = &pod["spec"]["containers"];
    let named = all
        .items()
        .iter()
        .find(|container| container["name"] == "gpu-operator");
    named.unwrap_or(&all[0])
}

fn last_value<'a>(container: &'a Value, flag: &str) -> Option<&'a str> {
    let words = container["command"]
        .items()
        .iter()
        .chain(container["args"].items());
    let words: Vec<&str> = words.filter_map(Value::as_str).collect();
    let value_at = |(index, word): (usize, &&'a str)| {
        let name = word.strip_prefix("--").or(word.strip_prefix('-'))?;
        match name.strip_prefix(flag)? {
            "" => words.get(index + 1).copied(),
            rest => rest.strip_prefix('='),
        }
    };
    words.iter().enumerate().rev().find_map(value_at)
}

/// Replaces `$(NAME)` with the container's variable, as the kubelet does.
fn expanded(word: &str, container: &Value) -> String {
    let variables = container["env"].items().iter();
    let literal = variables.filter_map(|it| Some((it["name"].as_str()?, it["value"].as_str()?)));
    literal.fold(word.to_owned(), |word, (name, value)| {
        word.replace(&format!("$({name})"), value)
    })
}
