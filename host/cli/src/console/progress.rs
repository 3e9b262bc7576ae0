//! Shows progress: a bar for each plugin on a terminal, and otherwise a line every few seconds.

use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use gather_bundle::Bundle;
use gather_runtime::{Progress, time_to_go};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use tokio::task::JoinHandle;
use tokio::time::{Instant, interval};

use super::{counted, printable};

const REDRAW: Duration = Duration::from_millis(100);
const PLAIN_LINE: Duration = Duration::from_secs(5);

type Watched = Vec<(String, Arc<Progress>)>;

/// The progress bars of a run, which are cleared on drop.
pub(crate) struct Bars {
    bars: Vec<ProgressBar>,
    updater: JoinHandle<()>,
}

struct Row {
    name: String,
    progress: Arc<Progress>,
    /// The bar also measures the recent speed, so it is updated even when hidden.
    bar: ProgressBar,
}

impl Bars {
    pub(super) fn start(area: MultiProgress, plugins: Watched, bundle: Bundle) -> Self {
        let width = plugins
            .iter()
            .map(|(name, _)| name.len())
            .max()
            .unwrap_or(0);
        let add = |template: &str| {
            let style = ProgressStyle::with_template(template);
            let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
            area.add(ProgressBar::new(0).with_style(style.progress_chars("=> ")))
        };
        let of_plugin = |(name, _): &(String, _)| {
            add("{prefix} [{bar:24}] {pos:>5}/{len:5} {wide_msg}")
                .with_prefix(format!("{name:width$}"))
        };
        let row = |plugin: (String, Arc<Progress>)| Row {
            bar: of_plugin(&plugin),
            name: plugin.0,
            progress: plugin.1,
        };
        let rows = Vec::from_iter(plugins.into_iter().map(row));
        let total = add("{elapsed}, {wide_msg}");
        let bars = rows.iter().map(|row| &row.bar).chain([&total]);
        Self {
            bars: bars.cloned().collect(),
            updater: tokio::spawn(follow(rows, total, bundle, area.is_hidden())),
        }
    }
}

impl Drop for Bars {
    fn drop(&mut self) {
        self.updater.abort();
        self.bars.iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Row {
    fn update(&self) {
        let (ended, started) = self.progress.jobs();
        let is_done = self.progress.is_done();
        self.bar.update(|state| {
            state.set_len(started.max(1));
            state.set_pos(if is_done { started.max(1) } else { ended });
        });
        self.bar
            .set_message(match (self.progress.problems(), is_done) {
                (0, true) => "done".to_owned(),
                (0, false) => printable(&self.progress.status()),
                (count, _) => counted(count as usize, "problem"),
            });
    }
}

async fn follow(rows: Vec<Row>, total: ProgressBar, bundle: Bundle, is_hidden: bool) {
    let mut ticks = interval(REDRAW);
    let mut next_line = Instant::now() + PLAIN_LINE;
    loop {
        let now = ticks.tick().await;
        rows.iter().for_each(Row::update);
        let running = Vec::from_iter(rows.iter().filter(|row| !row.progress.is_done()));
        let totals = format!(
            "{} written{}",
            ByteSize(bundle.bytes()),
            remaining_work(&running)
        );
        if is_hidden && now >= next_line {
            next_line = now + PLAIN_LINE;
            let counts = running.iter().map(|row| {
                let (ended, started) = row.progress.jobs();
                format!("{} {ended}/{started}, ", row.name)
            });
            tracing::info!("{}{totals}", String::from_iter(counts));
        }
        total.set_message(totals);
    }
}

/// Returns an estimate such as `; about 2 GiB and 3 min to go`, or nothing if there is none.
fn remaining_work(running: &[&Row]) -> String {
    let sizes = Vec::from_iter(
        running
            .iter()
            .filter_map(|row| row.progress.bytes_to_come()),
    );
    let pace = |row: &&Row| {
        let (ended, started) = row.progress.jobs();
        (started.saturating_sub(ended), row.bar.per_sec())
    };
    let time = time_to_go(&Vec::from_iter(running.iter().map(pace)));
    let time = match time
        .filter(|_| !sizes.is_empty())
        .map(|time| time.as_secs())
    {
        None | Some(0) => return String::new(),
        Some(seconds @ ..120) => format!("{seconds} s"),
        Some(seconds) => format!("{} min", seconds / 60),
    };
    let roughly = match sizes.len() < running.len() {
        true => "at least",
        false => "about",
    };
    format!(
        "; {roughly} {} and {time} to go",
        ByteSize(sizes.iter().sum())
    )
}
