//! Finds the literal text that every match of a regular expression must contain.

use regex_syntax::hir::{Class, Hir, HirKind};

/// A longer literal makes the automaton larger and is hardly any rarer.
const LONGEST: usize = 32;
/// A shorter literal would match so often that it slows the scan of every file.
const SHORTEST: usize = 3;
const MOST_ALTERNATIVES: usize = 64;

/// Returns literals of which every match contains at least one, ignoring ASCII case.
pub(super) fn required(pattern: &Hir) -> Option<Vec<Vec<u8>>> {
    let alternatives = match pattern.kind() {
        HirKind::Literal(text) => of_text(&text.0),
        HirKind::Capture(group) => required(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => required(&repeated.sub),
        HirKind::Alternation(branches) => {
            let each: Option<Vec<_>> = branches.iter().map(required).collect();
            each.map(|each| each.concat())
        }
        HirKind::Concat(parts) => of_sequence(parts),
        _ => None,
    };
    alternatives.filter(|alternatives| alternatives.len() <= MOST_ALTERNATIVES)
}

fn of_sequence(parts: &[Hir]) -> Option<Vec<Vec<u8>>> {
    let (mut choices, mut run) = (Vec::new(), Vec::new());
    for part in parts {
        match (part.kind(), letter(part)) {
            (HirKind::Literal(text), _) => run.extend_from_slice(&text.0),
            (_, Some(letter)) => run.push(letter),
            _ => {
                choices.extend(of_text(&std::mem::take(&mut run)));
                choices.extend(required(part));
            }
        }
    }
    choices.extend(of_text(&run));
    let shortest = |choice: &Vec<Vec<u8>>| choice.iter().map(Vec::len).min();
    choices.into_iter().max_by_key(shortest)
}

/// Keeps the end of a long literal, because messages tend to begin alike and end differently.
fn of_text(text: &[u8]) -> Option<Vec<Vec<u8>>> {
    let end = &text[text.len().saturating_sub(LONGEST)..];
    (text.len() >= SHORTEST).then(|| vec![end.to_ascii_lowercase()])
}

/// Recognises a letter under `(?i)`, which the parser turns into a class of its two cases.
fn letter(part: &Hir) -> Option<u8> {
    let HirKind::Class(Class::Unicode(class)) = part.kind() else {
        return None;
    };
    // Unicode treats the Kelvin sign as a K and the long s as an S, but no log uses them that way.
    let members = class.iter().flat_map(|range| range.start()..=range.end());
    let mut members = members.filter(|member| !matches!(member, '\u{212a}' | '\u{17f}'));
    match (members.next()?, members.next()?, members.next()) {
        (upper @ 'A'..='Z', lower, None) if upper.to_ascii_lowercase() == lower => {
            Some(lower as u8)
        }
        _ => None,
    }
}
