//! Writes pprof's `profile.proto`, with function names included so that reading it needs no binary.
//!
//! The `pprof` crate's encoder handles only CPU profiles, and drops frames that have no symbol,
//! such as those of plugins. Using just its message types would add a code generator to the build.

use std::collections::HashMap;
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;

/// Plugins are compiled while the process runs, and have no symbols.
const UNKNOWN_FUNCTION: &str = "(plugin or library code)";
const MAPPING_ID: u64 = 1;

/// What a value counts, and its unit.
pub(crate) type Measure = (&'static str, &'static str);

pub(crate) struct Builder {
    profile: Profile,
    strings: HashMap<String, i64>,
    /// The name of the function at each address.
    names: HashMap<usize, String>,
    /// Maps a function's name to its ID. Each function has one location, with the same ID.
    ids: HashMap<String, u64>,
}

impl Builder {
    /// The last of `measures` is what pprof shows by default.
    pub(crate) fn new(measures: &[Measure], period: (i64, Measure), took: Duration) -> Self {
        let mut this = Self {
            profile: Profile::default(),
            strings: HashMap::new(),
            names: HashMap::new(),
            ids: HashMap::new(),
        };
        this.string("");
        let began = (SystemTime::now() - took).duration_since(SystemTime::UNIX_EPOCH);
        this.profile.time_nanos = began.unwrap_or_default().as_nanos() as i64;
        this.profile.duration_nanos = took.as_nanos() as i64;
        this.profile.sample_type = measures.iter().map(|it| this.value_type(*it)).collect();
        (this.profile.period, this.profile.period_type) =
            (period.0, Some(this.value_type(period.1)));
        this.profile.mapping = vec![Mapping {
            id: MAPPING_ID,
            filename: this.string("gather"),
            has_functions: true,
        }];
        this
    }

    /// Returns the names of the functions at these addresses.
    pub(crate) fn resolve(&mut self, stack: impl Iterator<Item = usize>) -> Vec<String> {
        let name = |address| {
            self.names
                .entry(address)
                .or_insert_with(|| name_at(address))
                .clone()
        };
        stack.filter(|address| *address != 0).map(name).collect()
    }

    /// `stack` begins with the innermost function.
    pub(crate) fn add(&mut self, stack: &[String], value: Vec<i64>) {
        let location_id = stack.iter().map(|name| self.location(name)).collect();
        self.profile.sample.push(Sample { location_id, value });
    }

    pub(crate) fn finish(self) -> io::Result<Vec<u8>> {
        let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
        packed.write_all(&self.profile.encode_to_vec())?;
        // The symbol tables take megabytes, which the next heap profile would show.
        backtrace::clear_symbol_cache();
        packed.finish()
    }

    fn location(&mut self, function: &str) -> u64 {
        if let Some(id) = self.ids.get(function) {
            return *id;
        }
        let (id, name) = (self.ids.len() as u64 + 1, self.string(function));
        self.ids.insert(function.to_owned(), id);
        self.profile.function.push(Function { id, name });
        self.profile.location.push(Location {
            id,
            mapping_id: MAPPING_ID,
            line: vec![Line { function_id: id }],
        });
        id
    }

    fn value_type(&mut self, (what, unit): Measure) -> ValueType {
        ValueType {
            what: self.string(what),
            unit: self.string(unit),
        }
    }

    fn string(&mut self, text: &str) -> i64 {
        let table = &mut self.profile.string_table;
        *self.strings.entry(text.to_owned()).or_insert_with(|| {
            table.push(text.to_owned());
            table.len() as i64 - 1
        })
    }
}

fn name_at(address: usize) -> String {
    let mut outermost = None;
    backtrace::resolve(address as *mut _, |symbol| {
        outermost = symbol.name().map(|name| format!("{name:#}"));
    });
    outermost.unwrap_or_else(|| UNKNOWN_FUNCTION.to_owned())
}

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_type: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    sample: Vec<Sample>,
    #[prost(message, repeated, tag = "3")]
    mapping: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    location: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    function: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    string_table: Vec<String>,
    #[prost(int64, tag = "9")]
    time_nanos: i64,
    #[prost(int64, tag = "10")]
    duration_nanos: i64,
    #[prost(message, optional, tag = "11")]
    period_type: Option<ValueType>,
    #[prost(int64, tag = "12")]
    period: i64,
}

#[derive(Message)]
struct ValueType {
    #[prost(int64, tag = "1")]
    what: i64,
    #[prost(int64, tag = "2")]
    unit: i64,
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = "1")]
    location_id: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    value: Vec<i64>,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "5")]
    filename: i64,
    #[prost(bool, tag = "7")]
    has_functions: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    mapping_id: u64,
    #[prost(message, repeated, tag = "4")]
    line: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function_id: u64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "2")]
    name: i64,
}
