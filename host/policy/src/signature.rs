//! Minisign's keys and detached signatures.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;

/// The last line of a `minisign.pub`.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct PublicKey {
    id: String,
    key: minisign_verify::PublicKey,
}

/// A file's bytes together with a signature that has not been verified yet.
pub struct Signed {
    key_id: String,
    signature: minisign_verify::Signature,
    content: Vec<u8>,
}

impl PublicKey {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn has_signed(&self, signed: &Signed) -> bool {
        // Before 0.10 minisign signed the content itself and not its hash, which is as strong.
        let allow_legacy = true;
        self.key
            .verify(&signed.content, &signed.signature, allow_legacy)
            .is_ok()
    }
}

impl TryFrom<String> for PublicKey {
    type Error = &'static str;

    // The error does not quote the text, which may be the secret key, pasted by mistake.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        let line = text.trim().lines().last().unwrap_or_default().trim();
        let key = minisign_verify::PublicKey::from_base64(line).ok();
        let found = key_id(line).zip(key).map(|(id, key)| Self { id, key });
        found.ok_or("this is not a minisign public key, which is the last line of minisign.pub")
    }
}

impl Signed {
    /// `None` if `signature` is not the text of a `.minisig` file.
    pub fn new(content: &[u8], signature: &str) -> Option<Self> {
        Some(Self {
            key_id: key_id(signature.lines().nth(1)?)?,
            signature: minisign_verify::Signature::decode(signature).ok()?,
            content: content.to_vec(),
        })
    }

    /// Returns the ID of the key that the signature claims. The claim is unchecked.
    pub fn key_id(&self) -> &str {
        &self.key_id
    }

    /// Returns the signature's comment, which can be trusted only after `has_signed` succeeds.
    pub fn comment(&self) -> &str {
        self.signature.trusted_comment()
    }
}

impl fmt::Debug for Signed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "signed by {}", self.key_id)
    }
}

/// Keys and signatures both start with two bytes for the algorithm and eight for the ID.
fn key_id(base64: &str) -> Option<String> {
    let bytes = STANDARD.decode(base64).ok()?;
    let id = u64::from_le_bytes(bytes.get(2..10)?.try_into().ok()?);
    Some(format!("{id:X}"))
}
