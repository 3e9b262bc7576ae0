//! One of several runs that share a cluster's nodes between them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq)]
pub struct Shard {
    pub index: u16,
    pub count: u16,
}

impl Shard {
    /// Returns whether this is shard 0, which also collects everything that belongs to no node.
    pub fn is_first(self) -> bool {
        self.index == 0
    }

    /// Returns whether this shard collects the node. Only the name decides, so shards agree even if
    /// nodes come and go between their starts. Changing the hash would make the shards of two
    /// versions overlap.
    pub fn has_node(self, name: &str) -> bool {
        let digest = Sha256::digest(name);
        let number = u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]);
        number.checked_rem(self.count.into()) == Some(self.index.into())
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/');
        match numbers.and_then(|(i, n)| Some((i.parse().ok()?, n.parse().ok()?))) {
            Some((index, count)) if index < count => Ok(Self { index, count }),
            Some((_, count @ 1..)) => Err(format!(
                "shards count from 0, so the last is {}/{count}",
                count - 1
            )),
            _ => Err("write the shard's number and how many there are, such as 0/4".into()),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owners(name: &str, count: u16) -> Vec<u16> {
        let has_it = |index: &u16| {
            let index = *index;
            Shard { index, count }.has_node(name)
        };
        (0..count).filter(has_it).collect()
    }

    #[test]
    fn each_node_has_one_shard_and_the_shares_are_even() {
        for count in [1, 2, 7] {
            let mut sizes = vec![0; count.into()];
            for number in 0..1000 {
                let [owner] = owners(&format!("gpu-{number:04}"), count)[..] else {
                    panic!("node {number} of {count} shards");
                };
                sizes[usize::from(owner)] += 1;
            }
            let fair = 1000 / count;
            assert!(sizes.iter().all(|size| fair.abs_diff(*size) < fair / 4));
        }
    }

    /// `printf abc | sha256sum` begins with ba7816bf.
    #[test]
    fn a_nodes_shard_is_the_same_in_every_version() {
        assert_eq!(owners("abc", 1000), [(0xba78_16bf_u32 % 1000) as u16]);
    }
}
