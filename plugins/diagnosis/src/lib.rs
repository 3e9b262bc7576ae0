//! The default analyzer.
//!
//! `input` reads the bundle into a model of the cluster, and `scan` searches its text once. Faults
//! then come from three places: the rules of the `catalogue` (`known`), checks of object status
//! (`state`), and comparisons between similar nodes (`fleet`). `causes` finds the root cause of
//! each fault, and `report` prints each root cause once, with its symptoms under it.

mod catalogue;
mod causes;
mod coverage;
mod enrich;
mod fault;
mod fleet;
mod input;
mod known;
mod layer;
mod overview;
mod report;
mod scan;
mod state;

use scan::Scan;

gather_sdk::analyzer!(analyze);

fn analyze() -> Result<(), String> {
    let mut cluster = input::load();
    let scan = Scan::run(&cluster)?;
    enrich::cluster(&mut cluster, &scan);

    let mut faults = known::faults(&cluster, &scan);
    state::add_faults(&cluster, &scan, &mut faults);
    fleet::add_faults(&cluster, &mut faults);
    state::excuse_nodes_without_gpus(&cluster, &mut faults);

    let roots = causes::roots(&cluster, &faults);
    report::findings(&cluster, &faults, &roots);
    coverage::report(&cluster, &scan);
    overview::report(&cluster, &faults);
    Ok(())
}
