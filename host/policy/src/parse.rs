//! Turns the text of `plugin.toml` into a valid manifest.

use crate::mistake::Mistake;
use crate::syntax::{self, LineError};
use crate::{Companion, Manifest, Name, Setting, Target, validate};

/// Matches a namespace's name, or nothing.
const NAMESPACE_OR_EMPTY: &str = "([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?";

impl Manifest {
    pub fn parse(text: &str) -> Result<Self, LineError> {
        let text = &syntax::normalized(text);
        let mut manifest: Self = syntax::parse(text)?;
        validate::manifest(&manifest)
            .and_then(|()| manifest.add_namespace_settings())
            .map_err(|mistake| mistake.located_in(text))?;
        Ok(manifest)
    }

    /// Gives the user a setting for each namespace that would otherwise be found by pod labels.
    fn add_namespace_settings(&mut self) -> Result<(), Mistake> {
        let of_target = matches!(self.target, Some(Target::Pods(_)))
            .then(|| (Self::NAMESPACE_SETTING.to_owned(), "the target".to_owned()));
        let companions = self.companion.keys().map(Name::as_str);
        let of_companions =
            companions.map(|name| (Companion::namespace_setting(name), name.into()));
        for (key, subject) in of_companions.chain(of_target) {
            let pattern = NAMESPACE_OR_EMPTY.to_owned().try_into();
            let setting = Setting {
                description: format!(
                    "The namespace of {subject}; when empty it is found by pod labels"
                ),
                default: String::new(),
                pattern: Some(pattern.map_err(Mistake::new)?),
            };
            let name = Name::try_from(key.clone())
                .map_err(|cause| Mistake::new(cause).inside(&*subject).inside("companion"))?;
            if self.settings.insert(name, setting).is_some() {
                let taken = format!("the setting `{key}` is the host's: it pins {subject}");
                return Err(Mistake::new(taken).inside(&*key).inside("settings"));
            }
        }
        Ok(())
    }
}
