//! Turns a core module into a component, and adds or removes the manifest's section.

use gather_policy::MANIFEST_SECTION;
use wasm_encoder::{ComponentSection, ComponentSectionId, CustomSection};
use wasmparser::{BinaryReader, BinaryReaderError, Parser};
use wit_component::ComponentEncoder;

use crate::error::BuildError;

const HEADER_BYTES: usize = 8;

/// Wraps a module built with wit-bindgen in a validated component.
pub fn component(core_module: &[u8]) -> Result<Vec<u8>, BuildError> {
    ComponentEncoder::default()
        .validate(true)
        .module(core_module)
        .and_then(|mut encoder| encoder.encode())
        .map_err(|error| BuildError::Encode(format!("{error:#}")))
}

/// Appends a manifest. It checks nothing and keeps any manifest that is already there.
pub fn with_manifest(component: &[u8], manifest: &str) -> Vec<u8> {
    let mut bytes = component.to_vec();
    let section = CustomSection {
        name: MANIFEST_SECTION.into(),
        data: manifest.as_bytes().into(),
    };
    section.append_to_component(&mut bytes);
    bytes
}

/// Removes every top-level manifest and leaves all other bytes as they are.
pub fn without_manifest(component: &[u8]) -> Result<Vec<u8>, BuildError> {
    if !Parser::is_component(component) {
        return Err(BuildError::NotComponent("wrong header".to_owned()));
    }
    other_sections(component).map_err(|error| BuildError::NotComponent(error.to_string()))
}

fn other_sections(component: &[u8]) -> Result<Vec<u8>, BinaryReaderError> {
    let mut reader = BinaryReader::new(component, 0);
    let mut kept = reader.read_bytes(HEADER_BYTES)?.to_vec();
    while !reader.eof() {
        let start = reader.current_position();
        let is_custom = reader.read_u8()? == ComponentSectionId::CoreCustom as u8;
        let mut content = reader.read_reader()?;
        if !(is_custom && content.read_string()? == MANIFEST_SECTION) {
            kept.extend_from_slice(&component[start..reader.current_position()]);
        }
    }
    Ok(kept)
}

#[cfg(test)]
mod tests {
    use wasmparser::Payload;

    use super::*;

    const EMPTY_MODULE: &[u8] = b"\0asm\x01\0\0\0";

    fn manifests(component: &[u8]) -> Vec<&[u8]> {
        Parser::new(0)
            .parse_all(component)
            .filter_map(|payload| match payload.unwrap() {
                Payload::CustomSection(it) if it.name() == MANIFEST_SECTION => Some(it.data()),
                _ => None,
            })
            .collect()
    }

    #[test]
    fn manifests_are_added_and_removed_without_a_trace() {
        let bare = component(EMPTY_MODULE).unwrap();
        let long = "# needs a length of several bytes\n".repeat(1000);
        let doubled = with_manifest(&with_manifest(&bare, "first"), &long);

        wasmparser::validate(&doubled).unwrap();
        assert_eq!(manifests(&doubled), [b"first", long.as_bytes()]);
        assert_eq!(without_manifest(&doubled).unwrap(), bare);
        assert_eq!(without_manifest(&bare).unwrap(), bare);
    }

    #[test]
    fn other_bytes_are_refused() {
        let whole = with_manifest(&component(EMPTY_MODULE).unwrap(), "name");
        for bytes in [b"", EMPTY_MODULE, &whole[..whole.len() - 1]] {
            let result = without_manifest(bytes);
            assert!(matches!(result, Err(BuildError::NotComponent(_))));
        }
        assert!(matches!(component(b"text"), Err(BuildError::Encode(_))));
    }
}
