//! Detects the format of decompressed content from its first bytes: lines of text, a pprof profile,
//! or a format that cannot be inspected.

use super::lines::Lines;
use super::profile::Profile;
use super::report::Report;

const HEAD: usize = 10;

const OPAQUE_FORMATS: [(&[u8], &str); 8] = [
    (b"\x1f\x8b\x08", "gzip data inside gzip"),
    (b"\x28\xb5\x2f\xfd", "zstd data"),
    (b"\xfd7zXZ\0", "xz data"),
    (b"BZh91AY&SY", "bzip2 data"),
    (b"\x04\x22\x4d\x18", "lz4 data"),
    (b"PK\x03\x04", "zip data"),
    (b"\xff\xfe", "UTF-16 text"),
    (b"\xfe\xff", "UTF-16 text"),
];

pub(super) struct Content {
    kind: Kind,
    lines: Lines,
}

enum Kind {
    Unknown { head: Vec<u8> },
    Lines,
    Profile(Profile),
    Dropped,
}

impl Content {
    pub(super) fn new(lines: Lines) -> Content {
        let kind = Kind::Unknown { head: Vec::new() };
        Content { kind, lines }
    }

    pub(super) fn push(&mut self, input: &[u8], output: &mut Vec<u8>) {
        match &mut self.kind {
            Kind::Lines => self.lines.push(input, output),
            Kind::Profile(profile) => profile.push(input, &mut self.lines, output),
            Kind::Dropped => {}
            Kind::Unknown { head } => {
                let (first, rest) = input.split_at(input.len().min(HEAD - head.len()));
                head.extend_from_slice(first);
                if head.len() == HEAD {
                    self.decide(output);
                    self.push(rest, output);
                }
            }
        }
    }

    pub(super) fn finish(&mut self, output: &mut Vec<u8>) {
        self.decide(output);
        self.lines.finish(output);
    }

    pub(super) fn into_report(self) -> Report {
        self.lines.report
    }

    fn decide(&mut self, output: &mut Vec<u8>) {
        let Kind::Unknown { head } = &mut self.kind else {
            return;
        };
        let head = std::mem::take(head);
        self.kind = Kind::Lines;
        if Profile::starts(&head) {
            self.lines.keep_lengths();
            self.kind = Kind::Profile(Profile::Tag);
        } else if let Some(format) = opaque_format(&head) {
            self.lines.keep_lengths();
            self.lines.note_uninspected(format);
            if self.lines.drops_uninspected() {
                self.kind = Kind::Dropped;
            }
        }
        self.push(&head, output);
    }
}

fn opaque_format(head: &[u8]) -> Option<&'static str> {
    let mut formats = OPAQUE_FORMATS.into_iter();
    let (_, name) = formats.find(|(magic, _)| head.starts_with(magic))?;
    // A log may begin with two stray bytes that look like a byte order mark. Real UTF-16 also has
    // zero bytes, in each ASCII character.
    (name != "UTF-16 text" || head.contains(&0)).then_some(name)
}
