//! Implements the WIT resource `search`, which looks for many patterns in one pass and gives pages
//! of hits.

use std::sync::Arc;
use std::time::Instant;

use gather_view::FileHits;
use wasmtime::component::Resource;
use wasmtime::{Result, format_err};

use super::bindings::wit::bundle as wit;
use super::bundle::partly_read;
use super::limits::{PAGE_BYTES, PATTERN_BYTES, PATTERNS};
use super::resources::Search;
use super::state::{AnalyzerState, short_list};
use crate::budget;

impl wit::HostSearch for AnalyzerState {
    fn new(&mut self) -> Result<Resource<Search>> {
        self.open_reader()?;
        Ok(self.table.push(Search::default())?)
    }

    fn add(
        &mut self,
        search: Resource<Search>,
        pattern: String,
        files: Vec<String>,
    ) -> Result<Result<u32, String>> {
        let (pattern, files) = (budget::short(pattern)?, short_list(files)?);
        let (search, used) = (self.table.get_mut(&search)?, &mut self.used);
        if search.running.is_some() {
            return Ok(Err("this search has begun; add every pattern first".into()));
        }
        let added = search.patterns.add(&pattern, &files);
        let count = usize::from(added.is_ok());
        let bytes = search.patterns.bytes() - search.bytes;
        search.count += count;
        search.bytes += bytes;
        used.patterns += count;
        used.pattern_bytes += bytes;
        budget::within(used.patterns <= PATTERNS, || {
            format!("it held more than {PATTERNS} patterns")
        })?;
        budget::within(used.pattern_bytes <= PATTERN_BYTES, || {
            format!("its patterns took more than {} MiB", PATTERN_BYTES >> 20)
        })?;
        Ok(added)
    }

    fn next(&mut self, handle: Resource<Search>) -> Result<Vec<wit::Hit>> {
        while self.table.get(&handle)?.found.is_empty() {
            let batch = self.next_batch(&handle)?;
            if batch.is_empty() {
                break;
            }
            for file in batch {
                self.queue_hits(&handle, file)?;
            }
        }
        let found = &mut self.table.get_mut(&handle)?.found;
        let (mut page, mut bytes) = (Vec::new(), 0);
        while bytes < PAGE_BYTES
            && let Some((path, hit)) = found.pop_front()
        {
            bytes += size_of::<wit::Hit>() + hit.first.text.len() + hit.last.text.len();
            page.push(wit::Hit {
                pattern: hit.pattern,
                path: path.to_string(),
                container: hit.container,
                captures: hit.captures,
                count: hit.count,
                first: hit.first.into(),
                last: hit.last.into(),
            });
        }
        Ok(page)
    }

    fn drop(&mut self, search: Resource<Search>) -> Result<()> {
        let search = self.table.delete(search)?;
        self.used.readers -= 1;
        self.used.patterns -= search.count;
        self.used.pattern_bytes -= search.bytes;
        Ok(())
    }
}

impl AnalyzerState {
    fn next_batch(&mut self, handle: &Resource<Search>) -> Result<Vec<FileHits>> {
        let search = self.table.get_mut(handle)?;
        let mut running = match search.running.take() {
            Some(running) => running,
            None => {
                let patterns = std::mem::take(&mut search.patterns);
                let paths = self.files().map(|file| file.path.clone()).collect();
                gather_view::Search::new(patterns, paths)
                    .map_err(|cause| format_err!("its patterns cannot be joined: {cause}"))?
            }
        };
        let (analysis, deadline) = (&self.analysis, self.deadline);
        let keep_going = || Instant::now() <= deadline && !analysis.stop.is_cancelled();
        let batch = running.next_batch(&analysis.view, &keep_going);
        self.table.get_mut(handle)?.running = Some(running);
        self.check_time()?;
        Ok(batch)
    }

    fn queue_hits(&mut self, handle: &Resource<Search>, file: FileHits) -> Result<()> {
        if let Some(cause) = &file.failure {
            self.could_not_check(&partly_read(&file.path, cause))?;
        }
        let (masking, path) = (self.analysis.masking(), Arc::<str>::from(file.path));
        let hits = file.hits.into_iter().map(|mut hit| {
            masking.hit(&mut hit);
            (path.clone(), hit)
        });
        self.table.get_mut(handle)?.found.extend(hits);
        Ok(())
    }
}
