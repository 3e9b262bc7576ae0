//! NVIDIA's bug report from each node.

use gather_sdk::{File, Queue, Result, exec, report};

gather_sdk::collector!(collect);

const SAFE: &str = "safe-report";

struct Attempt {
    node: String,
    command: &'static str,
    file: File,
}

fn collect() -> Result {
    let sweeps_fabric = report::is_on("infiniband");
    let command = match (report::setting("mode").as_str(), sweeps_fabric) {
        ("safe", _) => SAFE,
        ("extra", false) => "extra-report",
        ("extra", true) => "extra-fabric-report",
        (_, false) => "report",
        (_, true) => "fabric-report",
    };
    let mut attempts = Queue::new();
    for node in exec::reachable_nodes("driver")? {
        let file = report_file(&node);
        start(&mut attempts, node, command, file);
    }

    while let Some((
        job,
        Attempt {
            node,
            command,
            file,
        },
    )) = attempts.next_ended()
    {
        let failure = job.wait().err();
        let said = job.diagnostics();
        if let Some(line) = said.lines().find(|it| it.starts_with("forced safe mode")) {
            report::note(Some(&node), line);
        }
        let can_fall_back = command != SAFE;
        match failure.as_ref().map(|failure| failure.kind.as_str()) {
            // It hung, the module is not loaded, or the GPUs must be left alone. Unless it is the
            // module, the safe report counts as incomplete, so that a resumed run tries the full one.
            Some(kind @ ("timed-out" | "absent" | "skipped")) if can_fall_back => {
                if kind == "timed-out" {
                    // The end of the partial report shows which step hung.
                    file.move_to(&format!("nodes/{node}/nvidia-bug-report.partial.log.gz"));
                    file.close();
                } else {
                    file.discard();
                }
                let safe = report_file(&node);
                safe.depends_on(&job);
                start(&mut attempts, node, SAFE, safe);
            }
            Some("absent" | "declined") => file.discard(),
            _ => file.close(),
        }
    }
    Ok(())
}

fn report_file(node: &str) -> File {
    File::create(&format!("nvidia-bug-report_{node}.log.gz"))
}

fn start(attempts: &mut Queue<Attempt>, node: String, command: &'static str, file: File) {
    let job = exec::run(&node, command, file.section());
    attempts.add(
        job,
        Attempt {
            node,
            command,
            file,
        },
    );
}
