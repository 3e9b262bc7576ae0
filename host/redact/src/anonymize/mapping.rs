//! The table from originals to stand-ins. Each stand-in has the form of what it replaces.

use std::collections::{BTreeMap, HashSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::{RwLock, RwLockReadGuard};
use serde::{Deserialize, Serialize};

/// A reserved range, with room for more addresses than any cluster has.
const IPV4_STAND_INS: Ipv4Addr = Ipv4Addr::new(240, 0, 0, 0);

/// The range that is reserved for documentation.
const IPV6_STAND_INS: Ipv6Addr = Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 0);

/// Maps each original to its stand-in, with one table for each kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mapping {
    pub nodes: BTreeMap<String, String>,
    pub ips: BTreeMap<String, String>,
    pub macs: BTreeMap<String, String>,
    pub domains: BTreeMap<String, String>,
    pub serials: BTreeMap<String, String>,
    /// The kubeconfig's context.
    #[serde(default)]
    pub contexts: BTreeMap<String, String>,
    #[serde(default)]
    pub namespaces: BTreeMap<String, String>,
    #[serde(default)]
    pub pods: BTreeMap<String, String>,
    /// Tenants' other objects, such as Jobs and ResourceClaims.
    #[serde(default)]
    pub objects: BTreeMap<String, String>,
    /// Accounts, subscriptions, projects, tenancies and their resources.
    #[serde(default)]
    pub cloud_ids: BTreeMap<String, String>,
    /// The part before the `@` of e-mail addresses.
    #[serde(default)]
    pub users: BTreeMap<String, String>,
    /// Paths on the machine that ran `gather`.
    #[serde(default)]
    pub paths: BTreeMap<String, String>,
}

/// The kind of a learned name. A name of several kinds gets the stand-in of the one listed first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Namespace,
    Pod,
    /// Another object of a tenant, such as a Job or a ResourceClaim.
    Object,
    Cloud,
    User,
    Path,
}

/// The mapping, shared between threads. It is locked for each look-up, not for each line, so that
/// many files can be anonymized at once.
#[derive(Default)]
pub(super) struct Tables {
    mapping: RwLock<Mapping>,
    /// Has a bit set for the length of each known serial number, so that most words need no
    /// look-up.
    serial_lengths: AtomicU64,
    /// Versions that could be read as addresses.
    versions: RwLock<HashSet<Ipv4Addr>>,
}

type Table = BTreeMap<String, String>;

impl Tables {
    pub(super) fn read(&self) -> RwLockReadGuard<'_, Mapping> {
        self.mapping.read()
    }

    pub(super) fn has_serials(&self) -> bool {
        self.serial_lengths.load(Relaxed) != 0
    }

    pub(super) fn may_be_serial(&self, length: usize) -> bool {
        self.serial_lengths.load(Relaxed) & length_bit(length) != 0
    }

    pub(super) fn note_version(&self, version: Ipv4Addr) {
        self.versions.write().insert(version);
    }

    pub(super) fn is_version(&self, address: Ipv4Addr) -> bool {
        self.versions.read().contains(&address)
    }

    pub(super) fn name(&self, name: &str, kind: Kind) -> String {
        let (table, prefix): (fn(&mut Mapping) -> &mut Table, _) = match kind {
            Kind::Namespace => (|m| &mut m.namespaces, "anon-namespace-"),
            Kind::Pod => (|m| &mut m.pods, "anon-pod-"),
            Kind::Object => (|m| &mut m.objects, "anon-object-"),
            Kind::Cloud if is_number(name) => (|m| &mut m.cloud_ids, "88800000"),
            Kind::Cloud => (|m| &mut m.cloud_ids, "anon-cloud-"),
            Kind::User => (|m| &mut m.users, "anon-user-"),
            Kind::Path => (|m| &mut m.paths, "/anon-path-"),
        };
        self.stand_in(table, name, |n| format!("{prefix}{n:04}"))
    }

    pub(super) fn context(&self, name: &str) -> String {
        self.stand_in(|m| &mut m.contexts, name, |n| format!("anon-context-{n}"))
    }

    pub(super) fn node(&self, name: &str) -> String {
        self.stand_in(|m| &mut m.nodes, name, |n| format!("anon-node-{n:04}"))
    }

    pub(super) fn ip(&self, address: IpAddr) -> String {
        self.stand_in(
            |m| &mut m.ips,
            &address.to_string(),
            |n| match address {
                IpAddr::V4(_) => Ipv4Addr::from_bits(IPV4_STAND_INS.to_bits() + n).to_string(),
                IpAddr::V6(_) => {
                    Ipv6Addr::from_bits(IPV6_STAND_INS.to_bits() + u128::from(n)).to_string()
                }
            },
        )
    }

    /// `02` marks an address as locally assigned. InfiniBand's longer addresses keep their length.
    pub(super) fn mac(&self, address: &str) -> String {
        let address = address.to_ascii_lowercase().replace('-', ":");
        self.stand_in(
            |m| &mut m.macs,
            &address,
            |n| {
                let [a, b, c, d] = n.to_be_bytes();
                let zeros = ":00".repeat(address.len() / 3 - 4);
                format!("02{zeros}:{a:02x}:{b:02x}:{c:02x}:{d:02x}")
            },
        )
    }

    pub(super) fn domain(&self, name: &str) -> String {
        self.stand_in(|m| &mut m.domains, name, |n| format!("domain-{n}.example"))
    }

    pub(super) fn serial(&self, serial: &str) -> String {
        self.serial_lengths
            .fetch_or(length_bit(serial.len()), Relaxed);
        self.stand_in(
            |m| &mut m.serials,
            serial,
            |n| {
                if is_number(serial) {
                    format!("999{n:010}")
                } else {
                    format!("anon-serial-{n:04}")
                }
            },
        )
    }

    fn stand_in(
        &self,
        table: fn(&mut Mapping) -> &mut Table,
        original: &str,
        numbered: impl FnOnce(u32) -> String,
    ) -> String {
        let original = original.to_ascii_lowercase();
        let mut mapping = self.mapping.write();
        let table = table(&mut mapping);
        let number = table.len() as u32 + 1;
        table
            .entry(original)
            .or_insert_with(|| numbered(number))
            .clone()
    }
}

/// A number needs a numeric stand-in, since JSON may hold it without quotes.
fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn length_bit(length: usize) -> u64 {
    1 << length.min(63)
}
