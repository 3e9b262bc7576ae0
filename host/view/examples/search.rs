//! Measures the search: `cargo run --release -p gather-view --example search [MEGABYTES]`.
//!
//! One file is searched by one core. The patterns are made of the log's own words, so that the
//! automaton keeps finding beginnings of them, and one line in 100 matches.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use fastrand::Rng;
use gather_bundle::View;
use gather_view::{Patterns, Search};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const PATTERNS: usize = 400;
const WORDS: &str = "failed error unable to the for of not driver kernel module device plugin \
    container runtime toolkit validation waiting node pod daemonset reconciling state ready \
    nvidia NVRM GPU MIG config load create found version update status starting socket library \
    initialize timeout label resource image mount health check cuda nvml fabric manager";

fn main() -> Result {
    let megabytes: u64 = std::env::args().nth(1).map_or(Ok(500), |it| it.parse())?;
    let (mut random, words) = (Rng::with_seed(1), Vec::from_iter(WORDS.split(' ')));
    let phrases = Vec::from_iter((0..PATTERNS).map(|_| phrase(&mut random, &words, 4..7)));
    let folder = tempfile::tempdir()?;
    let log = |number: usize| folder.path().join(format!("gpu_operand_pod_{number}.log"));
    write_log(&log(0), megabytes, &words, &phrases)?;
    measure("one file", folder.path(), &phrases)?;
    for number in 1..std::thread::available_parallelism()?.get() {
        fs::hard_link(log(0), log(number))?;
    }
    measure("one file per core", folder.path(), &phrases)
}

fn phrase(random: &mut Rng, words: &[&str], length: std::ops::Range<usize>) -> String {
    let chosen = (0..random.usize(length)).map(|_| words[random.usize(..words.len())]);
    Vec::from_iter(chosen).join(" ")
}

fn write_log(path: &Path, megabytes: u64, words: &[&str], phrases: &[String]) -> Result {
    let (mut random, mut bytes) = (Rng::with_seed(2), 0);
    let mut output = BufWriter::new(File::create(path)?);
    while bytes < megabytes * 1_000_000 {
        let message = match random.u8(..100) {
            0 => format!("{}: code 79", phrases[random.usize(..phrases.len())]),
            _ => phrase(&mut random, words, 5..14),
        };
        let (nanos, id) = (random.u32(..1_000_000_000), random.u64(..));
        let line = format!(
            "[pod/nvidia-driver-daemonset-x7k2p/nvidia-driver-ctr] \
             2026-01-01T10:20:30.{nanos:09}Z level=info msg=\"{message}\" id={id:x}\n"
        );
        output.write_all(line.as_bytes())?;
        bytes += line.len() as u64;
    }
    Ok(output.flush()?)
}

fn measure(label: &str, folder: &Path, phrases: &[String]) -> Result {
    let view = View::open(folder)?;
    let started = Instant::now();
    let mut patterns = Patterns::default();
    for (number, phrase) in phrases.iter().enumerate() {
        let pattern = match number % 4 {
            0 => phrase.clone(),
            1 => format!(r"{phrase}: code (\d+)"),
            2 => format!(r"(?i){phrase}\b"),
            _ => format!(r#"level=(\S+) .*{phrase}[^"]*""#),
        };
        patterns.add(&pattern, &["*.log".to_owned()])?;
    }
    let paths = view.files().iter().map(|file| file.path.clone());
    let mut search = Search::new(patterns, paths.collect())?;
    let compiling = started.elapsed();

    let (started, cpu_before, mut lines) = (Instant::now(), cpu_seconds(), 0);
    while let batch @ [_, ..] = &search.next_batch(&view, &|| true)[..] {
        let hits = batch.iter().flat_map(|file| &file.hits);
        lines += hits.map(|hit| u64::from(hit.count)).sum::<u64>();
    }
    let megabytes = view.files().iter().map(|file| file.bytes).sum::<u64>() as f64 / 1e6;
    let speed = megabytes / started.elapsed().as_secs_f64();
    let per_core = megabytes / (cpu_seconds() - cpu_before);
    println!(
        "{label}: {megabytes:.0} MB at {speed:.0} MB/s ({per_core:.0} MB per CPU second), \
         {lines} matching lines, \
         {PATTERNS} patterns compiled in {compiling:.0?}, peak memory {}",
        peak_memory().as_deref().unwrap_or("unknown")
    );
    Ok(())
}

/// Unlike the clock, this does not count what else the machine does. Not a number without Linux.
fn cpu_seconds() -> f64 {
    const TICKS_PER_SECOND: f64 = 100.0;
    let stat = fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let user_and_system = stat.split(' ').skip(13).take(2);
    let ticks = user_and_system.filter_map(|it| it.parse::<f64>().ok());
    ticks.reduce(|a, b| a + b).unwrap_or(f64::NAN) / TICKS_PER_SECOND
}

fn peak_memory() -> Option<String> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let peak = status.lines().find_map(|it| it.strip_prefix("VmHWM:"))?;
    Some(peak.trim().to_owned())
}
