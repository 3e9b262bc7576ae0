//! The CNCF Wasm OCI artifact layout: one `application/wasm` layer and a config that describes it.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use gather_policy::{ComponentError, MAX_COMPONENT_BYTES};
use serde::{Deserialize, Serialize};
use serde_json::json;
use wasmparser::{BinaryReaderError, Parser, Payload};

use crate::artifact::{Artifact, looks_like_signature};
use crate::digest::{digest, is_digest};
use crate::error::{RegistryError, brief};

pub(crate) const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
/// The signature is an annotation because Wasm clients refuse a second layer, and because a plain
/// copy between registries does not carry referrers or other tags.
const SIGNATURE_ANNOTATION: &str = "gpu-gather.signature.minisign";

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Manifest {
    schema_version: u32,
    media_type: String,
    config: Descriptor,
    layers: Vec<Descriptor>,
    annotations: BTreeMap<String, String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Descriptor {
    media_type: String,
    pub(crate) digest: String,
    pub(crate) size: u64,
}

impl Descriptor {
    fn of(media_type: &str, bytes: &[u8]) -> Self {
        Self {
            media_type: media_type.to_owned(),
            digest: digest(bytes),
            size: bytes.len() as u64,
        }
    }
}

impl Manifest {
    pub(crate) fn of(artifact: &Artifact, config: &[u8]) -> Self {
        let plugin = &artifact.manifest;
        let standard = [
            ("title", plugin.name.as_str().to_owned()),
            ("version", plugin.version.clone()),
        ];
        let mut annotations = BTreeMap::from(
            standard.map(|(key, value)| (format!("org.opencontainers.image.{key}"), value)),
        );
        if let Some(signature) = &artifact.signature {
            annotations.insert(SIGNATURE_ANNOTATION.into(), STANDARD.encode(signature));
        }
        Self {
            schema_version: 2,
            media_type: MANIFEST_TYPE.into(),
            config: Descriptor::of(CONFIG_TYPE, config),
            layers: vec![Descriptor::of(LAYER_TYPE, &artifact.component)],
            annotations,
        }
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("strings and numbers serialize")
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, String> {
        serde_json::from_slice(bytes)
            .map_err(|cause| format!("its OCI manifest is invalid ({})", brief(cause)))
    }

    /// Returns the layer that holds the plugin, after checking its type, digest and size.
    pub(crate) fn component(&self) -> Result<&Descriptor, String> {
        if self.config.media_type != CONFIG_TYPE {
            return Err("it is a container image or an artifact other than Wasm".into());
        }
        let [layer] = &self.layers[..] else {
            return Err(format!("it has {} layers, not one", self.layers.len()));
        };
        if layer.media_type != LAYER_TYPE {
            let found = brief(&layer.media_type);
            return Err(format!("its layer is {found}, not {LAYER_TYPE}"));
        }
        if !is_digest(&layer.digest) {
            return Err("its layer has no SHA-256 digest".into());
        }
        if layer.size > MAX_COMPONENT_BYTES {
            return Err(ComponentError::TooLarge.to_string());
        }
        Ok(layer)
    }

    pub(crate) fn signature(&self) -> Result<Option<Vec<u8>>, String> {
        let encoded = self.annotations.get(SIGNATURE_ANNOTATION);
        match encoded.map(|text| STANDARD.decode(text)) {
            None => Ok(None),
            Some(Ok(bytes)) if looks_like_signature(&bytes) => Ok(Some(bytes)),
            Some(_) => Err("its signature is not a minisign signature".into()),
        }
    }
}

pub(crate) fn config(artifact: &Artifact) -> Result<Vec<u8>, RegistryError> {
    let (imports, exports) = interface_names(&artifact.component).map_err(|cause| {
        let problem = format!("the plugin is damaged ({})", cause.message());
        RegistryError::new(problem, "build it again")
    })?;
    let config = json!({
        // Clients require a time. A fixed one gives the same files the same digest everywhere.
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        // The layout uses this value for every component, even one that does not import WASI.
        "os": "wasip2",
        "layerDigests": [artifact.digest],
        "component": { "imports": imports, "exports": exports },
    });
    Ok(config.to_string().into_bytes())
}

/// Returns the names of the outermost component's imports and exports.
fn interface_names(component: &[u8]) -> Result<(Vec<&str>, Vec<&str>), BinaryReaderError> {
    let (mut imports, mut exports, mut depth) = (Vec::new(), Vec::new(), 0);
    for payload in Parser::new(0).parse_all(component) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                for import in section {
                    imports.push(import?.name.name);
                }
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    exports.push(export?.name.name);
                }
            }
            _ => {}
        }
    }
    Ok((imports, exports))
}
