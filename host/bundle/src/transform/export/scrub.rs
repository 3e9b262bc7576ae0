//! Applies redaction and then anonymization. An export can have either or both.

use std::io::{self, Read, Write};

use gather_redact::{Anonymizer, Redactor, Report, Stream};

use crate::format::findings;

/// A larger `findings.json` is not held in memory, and is masked line by line instead.
const MAX_FINDINGS_BYTES: u64 = 64 << 20;

pub(super) struct Scrubber {
    pub(super) redactor: Option<Redactor>,
    pub(super) anonymizer: Option<Anonymizer>,
}

#[derive(Default)]
pub(super) struct Reports {
    pub(super) redacted: Report,
    pub(super) anonymized: Report,
}

impl Scrubber {
    pub(super) fn text(&self, text: &str) -> String {
        let redacted = self.redactor.as_ref().map_or(text.into(), |r| r.text(text));
        match &self.anonymizer {
            Some(anonymizer) => anonymizer.text(&redacted).into_owned(),
            None => redacted.into_owned(),
        }
    }

    pub(super) fn findings(
        &self,
        content: &mut dyn Read,
        mut output: impl Write,
    ) -> io::Result<Reports> {
        let (mut json, mut reports) = (Vec::new(), Reports::default());
        content.take(MAX_FINDINGS_BYTES).read_to_end(&mut json)?;
        let edited = findings::edit_strings(&json, |text| {
            let mut edited = Vec::new();
            let found = self.stream(&mut text.as_bytes(), &mut edited)?;
            reports.redacted.redactions += found.redacted.redactions;
            let dropped = found.anonymized.uninspected;
            reports.anonymized.uninspected.extend(dropped);
            Ok(String::from_utf8_lossy(&edited).into_owned())
        })?;
        match edited {
            Some(edited) => output.write_all(edited.as_bytes()).map(|()| reports),
            None => self.stream(&mut json.as_slice().chain(content), output),
        }
    }

    pub(super) fn stream(
        &self,
        content: &mut dyn Read,
        mut output: impl Write,
    ) -> io::Result<Reports> {
        let mut reports = Reports::default();
        match (&self.redactor, &self.anonymizer) {
            (Some(redactor), Some(anonymizer)) => {
                let mut second = anonymizer.stream(output);
                reports.redacted =
                    copy_through(content, redactor.stream(&mut second).without_compression())?;
                reports.anonymized = second.finish()?.1;
            }
            (Some(redactor), None) => {
                reports.redacted = copy_through(content, redactor.stream(output))?
            }
            (None, Some(anonymizer)) => {
                reports.anonymized = copy_through(content, anonymizer.stream(output))?
            }
            (None, None) => drop(io::copy(content, &mut output)?),
        }
        Ok(reports)
    }
}

fn copy_through(content: &mut dyn Read, mut stream: Stream<impl Write>) -> io::Result<Report> {
    io::copy(
        &mut io::BufReader::with_capacity(64 << 10, content),
        &mut stream,
    )?;
    Ok(stream.finish()?.1)
}
