//! The allow-list for a command line: the program, its script or module, the names of flags and
//! short numbers.

use std::ops::Range;

use crate::edit::{Edit, FILL, MASK};
use crate::secrets::random::{is_random, is_scrambled};
use crate::text::{contains, is_one_of, is_space, runs, skip, skip_back};

/// Programs that run a script, named without their version.
const INTERPRETERS: &str = "ash bash dash ipython java julia ksh lua node perl php pypy python \
    rscript ruby sh zsh";

const SCRIPT_EXTENSIONS: &str = "bash ipynb jar jl js lua mjs pl py r rb sh";

/// Flags with one dash that would otherwise be read as a letter and its value.
const LONG_FLAGS: &str = "-classpath -config -host -hostfile -port -server -verbose";

/// After this many words, or from a word longer than `LONGEST_ARGUMENT`, the rest of the line gets
/// one mask. That keeps the command line's start in view when a long line is edited in windows.
const MOST_WORDS: usize = 128;
const LONGEST_ARGUMENT: usize = 1 << 10;

/// Reads a command line from left to right.
pub(super) struct Arguments {
    expects: Expects,
}

#[derive(Clone, Copy, PartialEq)]
enum Expects {
    Program,
    /// An interpreter's own flags, or its script.
    Script,
    Module,
    Argument,
    /// What follows a flag, and may be its value.
    Value,
    /// Source code, as after `sh -c`, in which nothing is a flag or a number.
    Code,
}

impl Arguments {
    pub(super) fn with_program() -> Arguments {
        let expects = Expects::Program;
        Arguments { expects }
    }

    /// Starts reading a container's `args`, whose program is unknown and may be an interpreter.
    pub(super) fn without_program() -> Arguments {
        let expects = Expects::Script;
        Arguments { expects }
    }

    /// Masks arguments that are separated only by spaces. Adjacent ones share one mask.
    pub(super) fn mask_words(&mut self, line: &[u8], range: Range<usize>, edits: &mut Vec<Edit>) {
        let line = &line[..skip_back(line, range.end, is_space).max(range.start)];
        let (mut end, mut after_mask) = (range.start, false);
        for count in 0.. {
            let start = skip(line, end, is_space);
            if start == line.len() {
                break;
            }
            end = skip(line, start, |byte| !is_space(byte));
            if count == MOST_WORDS || end - start > LONGEST_ARGUMENT {
                self.expects = Expects::Code;
            }
            if self.expects == Expects::Code {
                end = line.len();
            }
            let kept = start + self.kept_bytes(&line[start..end]);
            // A second pass must not join the masks that other rules made in the first.
            if kept == end || is_mask(&line[kept..end]) {
                after_mask = false;
                continue;
            }
            match edits.last_mut() {
                Some(last) if after_mask && kept == start => last.range.end = end,
                _ => edits.push(Edit::mask(kept..end)),
            }
            after_mask = kept == start || line[kept - 1] == b'=';
        }
    }

    /// Masks one item of a list, which may hold spaces.
    pub(super) fn mask_item(&mut self, line: &[u8], range: Range<usize>, edits: &mut Vec<Edit>) {
        if self.expects == Expects::Program {
            return self.mask_words(line, range, edits);
        }
        let kept = range.start + self.kept_bytes(&line[range.clone()]);
        if kept < range.end {
            edits.push(Edit::mask(kept..range.end));
        }
    }

    /// Advances by one argument, and returns how many of its first bytes are safe to show.
    fn kept_bytes(&mut self, word: &[u8]) -> usize {
        let expected = self.expects;
        if expected == Expects::Code {
            return 0;
        }
        // Keep the tree lines and zombie marks of `ps`, and shell operators.
        if matches!(word, br"\_" | b"|" | b"-" | b"--" | b"&&" | b"<defunct>") {
            return word.len();
        }
        if expected != Expects::Value && is_interpreter(word) {
            self.expects = Expects::Script;
            return word.len();
        }
        self.expects = match (expected, word) {
            (Expects::Script, b"-m") => Expects::Module,
            (Expects::Script, _) if introduces_code(word) => Expects::Code,
            (
                Expects::Script,
                b"-jar" | [b'-', b'A'..=b'Z' | b'a'..=b'z'] | [b'-', b'X' | b'D', ..],
            ) => Expects::Script,
            _ if word.starts_with(b"-")
                && !word[..name_length(word)].contains(&b'=')
                && name_length(word) > 0 =>
            {
                Expects::Value
            }
            _ => Expects::Argument,
        };
        let whole = match expected {
            _ if word.starts_with(b"-") => false,
            Expects::Program => is_program(word),
            Expects::Module => is_name(word),
            Expects::Script if word.starts_with(b"/") || word.starts_with(b"./") => {
                is_path(word) && !holds_key(word)
            }
            _ => is_script(word),
        };
        if whole || is_number(word) {
            word.len()
        } else {
            name_length(word)
        }
    }
}

/// Returns the length of `--flag`, `--flag=`, `NAME=` or `-f`, including the value if that is a
/// number.
fn name_length(word: &[u8]) -> usize {
    let dashes = skip(word, 0, |byte| byte == b'-');
    let sign = skip(word, dashes, |byte| byte != b'=');
    let named = dashes <= 2 && is_name(&word[dashes..sign]);
    match &word[sign..] {
        // Base64 ends in `=` too, so a word with nothing but padding after it is not a name.
        [b'=', value @ ..] if named && !value.starts_with(b"=") => match value {
            [] if dashes < 2 => 0,
            _ if is_number(value) => word.len(),
            _ => sign + 1,
        },
        [] if named && dashes == 2 => word.len(),
        _ if dashes == 1 => short_flag_length(word),
        _ => 0,
    }
}

/// Returns how much of a word with one dash to keep. A value may be attached to a one-letter flag,
/// as in `-pSECRET`.
fn short_flag_length(word: &[u8]) -> usize {
    let letters = skip(word, 1, |byte| byte.is_ascii_alphabetic());
    let digits = skip(word, letters, |byte| byte.is_ascii_digit());
    let size = word.starts_with(b"-Xm") && letters == 4 && word.len() <= (digits + 1).min(10);
    if (letters <= 4 && digits == word.len() && word.len() <= 4)
        || size
        || is_one_of(word, LONG_FLAGS)
    {
        word.len()
    } else if letters > 1 {
        2
    } else {
        0
    }
}

/// Whether the word is a number of up to five digits, or a decimal such as `0.95` or `3e-4`.
pub(super) fn is_number(word: &[u8]) -> bool {
    let word = word.strip_prefix(b"-").unwrap_or(word);
    let digits = |from| skip(word, from, |byte| byte.is_ascii_digit());
    let whole = digits(0);
    let mut end = whole;
    if word.get(end) == Some(&b'.') {
        end = digits(end + 1);
    }
    let exponent = match &word[end..] {
        [] => true,
        [b'e', b'-' | b'+', power @ ..] | [b'e', power @ ..] => {
            (1..=2).contains(&power.len()) && power.iter().all(u8::is_ascii_digit)
        }
        _ => false,
    };
    (1..=5).contains(&whole) && end <= 8 && exponent
}

/// Whether this consists of words joined by `-`, `_` or `.`, each with few digits.
fn is_name(word: &[u8]) -> bool {
    let is_word = |run: Range<usize>| {
        let digits = word[run.clone()].iter().filter(|b| b.is_ascii_digit());
        run.len() <= 32 && digits.count() <= 3 && !is_scrambled(&word[run])
    };
    let is_name_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
    word.first().is_some_and(u8::is_ascii_alphabetic)
        && word.iter().all(is_name_byte)
        && !contains(word, MASK)
        && runs(word, |byte| byte.is_ascii_alphanumeric()).all(is_word)
}

pub(super) fn is_path(word: &[u8]) -> bool {
    is_plain(word, b"/._-")
}

/// Whether the word is a program's path, or a title that it gave itself, such as `ray::Worker` or
/// `[python]`.
fn is_program(word: &[u8]) -> bool {
    is_plain(word, b"/._-:+~[]()") && !contains(word, "://")
}

fn is_plain(word: &[u8], punctuation: &[u8]) -> bool {
    let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || punctuation.contains(byte);
    word.iter().all(is_allowed)
        && !runs(word, |byte| byte.is_ascii_alphanumeric()).any(|run| is_random(&word[run]))
}

fn is_script(word: &[u8]) -> bool {
    let extension = skip_back(word, word.len(), |byte| byte != b'.');
    extension > 1
        && is_one_of(&word[extension..], SCRIPT_EXTENSIONS)
        && is_path(word)
        && !holds_key(word)
}

/// Whether source code follows this flag: `-c` or `-e`, or combined flags as in `bash -euc`.
fn introduces_code(flag: &[u8]) -> bool {
    let is_short = flag.len() <= 5 && flag.starts_with(b"-") && !flag.starts_with(b"--");
    (is_short && flag.ends_with(b"c")) || matches!(flag, b"-e" | b"-E" | b"--eval")
}

fn is_mask(word: &[u8]) -> bool {
    word == MASK.as_bytes() || word.iter().all(|&byte| byte == FILL)
}

fn holds_key(path: &[u8]) -> bool {
    let mut words = runs(path, |byte| byte.is_ascii_alphanumeric());
    words.any(|word| word.len() >= 16 && is_scrambled(&path[word]))
}

fn is_interpreter(word: &[u8]) -> bool {
    let start = skip_back(word, word.len(), |byte| byte != b'/');
    let end = skip_back(word, word.len(), |b| b.is_ascii_digit() || b == b'.');
    word.len() - end <= 4 && is_one_of(&word[start..end.max(start)], INTERPRETERS) && is_path(word)
}
