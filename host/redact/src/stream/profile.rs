//! Walks the top-level fields of a pprof profile.
//!
//! The tag and length after a string are often printable (`2` and a letter), so a mask that ran
//! to the end of the word would overwrite them. Each field is therefore edited by itself.

use super::lines::Lines;

#[derive(Clone, Copy)]
pub(super) enum Profile {
    Tag,
    Number,
    Length {
        value: u64,
        shift: u32,
    },
    Payload {
        left: u64,
    },
    /// The content turned out not to be protobuf, so the rest is treated as ordinary binary data.
    NotProtobuf,
}

impl Profile {
    /// Whether `head` looks like the start of a profile. Go writes a sample type, the period type
    /// or the time in nanoseconds first.
    pub(super) fn starts(head: &[u8]) -> bool {
        match head {
            [0x0a | 0x5a, 2..=6, 0x08, ..] => true,
            [0x48, time @ .., 0x10..=0x1f] => time.len() == 8 && time.iter().all(|&b| b >= 0x80),
            _ => false,
        }
    }

    pub(super) fn push(&mut self, mut input: &[u8], lines: &mut Lines, output: &mut Vec<u8>) {
        while let Some(&byte) = input.first() {
            let taken = match *self {
                Profile::NotProtobuf => return lines.push(input, output),
                Profile::Payload { left } => {
                    let taken = left.min(input.len() as u64);
                    lines.push(&input[..taken as usize], output);
                    *self = Profile::payload(left - taken);
                    if taken == left {
                        lines.finish(output);
                    }
                    taken as usize
                }
                _ => {
                    *self = self.after(byte);
                    if matches!(self, Profile::NotProtobuf) {
                        continue;
                    }
                    output.push(byte);
                    1
                }
            };
            input = &input[taken..];
        }
    }

    fn after(self, byte: u8) -> Profile {
        let continues = byte >= 0x80;
        match self {
            Profile::Tag if !continues && byte & 7 == 0 => Profile::Number,
            Profile::Tag if !continues && byte & 7 == 2 => Profile::Length { value: 0, shift: 0 },
            Profile::Number if continues => Profile::Number,
            Profile::Number => Profile::Tag,
            Profile::Length { value, shift } if shift < 32 => {
                let (value, shift) = (value | u64::from(byte & 0x7f) << shift, shift + 7);
                if continues {
                    Profile::Length { value, shift }
                } else {
                    Profile::payload(value)
                }
            }
            _ => Profile::NotProtobuf,
        }
    }

    fn payload(left: u64) -> Profile {
        match left {
            0 => Profile::Tag,
            _ => Profile::Payload { left },
        }
    }
}
