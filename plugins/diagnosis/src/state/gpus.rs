//! Memory and NVLink faults in what `nvidia-smi` printed.

use crate::fault::{Fault, Role, Severity, Template};
use crate::input::{Cluster, each_line_between, split_key_value};
use crate::layer::Layer;
use crate::scan::{Marker, Scan};

const MEMORY_GUIDE: &[&str] = &[
    "https://docs.nvidia.com/deploy/a100-gpu-mem-error-mgmt/error-recovery-and-response-flags.html",
];

static UNCORRECTABLE: Template = Template {
    id: "ecc-uncorrectable",
    severity: Severity::Critical,
    title: "A GPU has had uncorrectable memory errors since the driver was loaded",
    cause: "ECC found data that it could not repair. The programs that used it have failed.",
    fix: "Drain the node and reset the GPU (`nvidia-smi -r`), or reboot. If it returns, run \
          `dcgmi diag -r 3` and call the vendor.",
    sources: MEMORY_GUIDE,
};

static UNCORRECTABLE_BEFORE: Template = Template {
    id: "ecc-uncorrectable-earlier",
    severity: Severity::Info,
    title: "A GPU has had uncorrectable memory errors in the past",
    cause: "The lifetime counter is above zero, and the one since the driver was loaded is not.",
    fix: "Nothing, unless the count grows.",
    sources: MEMORY_GUIDE,
};

static REPAIR_PENDING: Template = Template {
    id: "ecc-repair-pending",
    severity: Severity::Warning,
    title: "A GPU needs a reset to take bad memory out of use",
    cause: "A row is marked for remapping, or a page for retirement. That happens at the next reset.",
    fix: "When convenient, drain the node and reset the GPU (`nvidia-smi -r`), or reboot.",
    sources: MEMORY_GUIDE,
};

static BEYOND_REPAIR: Template = Template {
    id: "ecc-beyond-repair",
    severity: Severity::Critical,
    title: "A GPU's memory has faults that it cannot repair",
    cause: "Remapping a row has failed, or the errors in its SRAM have passed NVIDIA's threshold.",
    fix: "Take the node out of service, and ask the vendor to diagnose and replace the GPU.",
    sources: MEMORY_GUIDE,
};

static LINK_ERRORS: Template = Template {
    id: "nvlink-errors",
    severity: Severity::Warning,
    title: "NVLinks have counted {} errors",
    cause: "Packets were damaged on a link. CRC and replay errors only cost a resend; a recovery \
            means that the link had to be trained again.",
    fix: "Watch `nvidia-smi nvlink --errorcounters`. If the counts grow, run `dcgmi diag -r 3` and \
          call the vendor.",
    sources: &[],
};

/// No line of a GPU's memory report is this far below its heading `ECC Errors`.
const LINES_OF_HEADINGS: u32 = 60;

pub(super) fn add_faults(cluster: &Cluster, scan: &Scan, faults: &mut Vec<Fault>) {
    for (index, file) in cluster.files.0.iter().enumerate() {
        let alarms = || scan.in_file(index, Marker::MemoryAlarm);
        let first = alarms().map(|hit| hit.first).min();
        let Some((first, last)) = first.zip(alarms().map(|hit| hit.last).max()) else {
            continue;
        };
        let mut headings: Vec<(usize, String)> = Vec::new();
        let mut found = Vec::new();
        let first = first.saturating_sub(LINES_OF_HEADINGS).max(1);
        each_line_between(&file.path, first, last, &mut |line, at| {
            let (indent, key, value) = split_key_value(line);
            headings.retain(|(depth, _)| *depth < indent);
            let under = |name: &str| headings.iter().any(|(_, heading)| heading == name);
            if let Some(template) = memory_fault(&under, key, value) {
                found.push(Fault::new(template, Layer::Hardware, &at).on(&file.node));
            }
            headings.push((indent, key.to_owned()));
        });
        if found.iter().any(|fault| fault.id == UNCORRECTABLE.id) {
            found.retain(|fault| fault.id != UNCORRECTABLE_BEFORE.id);
        }
        faults.extend(found.into_iter().map(|fault| match fault.severity {
            Severity::Critical => fault.role(MEMORY_XIDS).breaking(Layer::Hardware),
            _ => fault.role(MEMORY_XIDS),
        }));
    }
    for hit in scan.with_marker(Marker::LinkErrors) {
        let fault = Fault::new(&LINK_ERRORS, Layer::Hardware, &hit.last_location())
            .on(&cluster.files.0[hit.file].node)
            .role(Role::FollowsOnNode(&["xid-74"]));
        faults.push(match hit.capture.as_str() {
            "Recovery" => fault.fill_title("recovery"),
            _ => fault.fill_title("CRC or replay").severity(Severity::Info),
        });
    }
}

/// These Xids announce the errors that the memory counters then record.
const MEMORY_XIDS: Role =
    Role::FollowsOnNode(&["xid-48", "xid-63", "xid-64", "xid-94", "xid-95", "xid-140"]);

fn memory_fault(under: &dyn Fn(&str) -> bool, key: &str, value: &str) -> Option<&'static Template> {
    if value == "Yes" {
        return match key {
            "Remapping Failure Occurred" | "SRAM Threshold Exceeded" => Some(&BEYOND_REPAIR),
            _ if !key.starts_with("Pending") => None,
            _ => (under("Remapped Rows") || under("Retired Pages")).then_some(&REPAIR_PENDING),
        };
    }
    let counted = value.parse::<u64>().is_ok_and(|count| count > 0);
    let uncorrectable =
        key.contains("RAM Uncorrectable") || (key == "Total" && under("Double Bit"));
    (counted && uncorrectable).then(|| match under("Volatile") {
        true => &UNCORRECTABLE,
        false => &UNCORRECTABLE_BEFORE,
    })
}
