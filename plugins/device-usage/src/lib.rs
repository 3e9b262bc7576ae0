//! Which processes and pods hold each GPU.

use gather_sdk::exec::{self, Batch};
use gather_sdk::{File, Job, Queue, Result};

gather_sdk::collector!(collect);

const NVIDIA_SMI: &str = "nvidia-smi";
/// Each section's command, and its heading up to "from NODE".
const ON_THE_NODE: [(&str, &str); 5] = [
    ("lsof", "lsof DEVICES output"),
    ("processes", "Process details for PIDs using GPU devices"),
    ("fuser", "fuser -v DEVICES output"),
    ("ls", "ls -la DEVICES output"),
    ("pods", "Pods of the processes using GPU devices"),
];
const DRIVER_CONTAINERS: [&str; 2] = ["nvidia-driver-ctr", "nvidia-vgpu-manager-ctr"];

fn collect() -> Result {
    let nodes = exec::reachable_nodes("driver")?;
    let mut commands = Queue::new();
    for node in &nodes {
        let file = File::create(&format!("gpu_device_usage_{node}.log"));
        // nvidia-smi gets its own batch, because the other commands need not wait for the GPU.
        file.write(format!("# nvidia-smi output from {node}\n"));
        let job = exec::run(node, NVIDIA_SMI, file.section());
        commands.add(job, (node, NVIDIA_SMI, file.section()));

        let batch = Batch::on(node);
        let devices = devices(node);
        for (command, heading) in ON_THE_NODE {
            let heading = heading.replace("DEVICES", devices);
            file.write(format!("\n# {heading} from {node}\n"));
            let job = batch.run(command, file.section());
            commands.add(job, (node, command, file.section()));
        }
        batch.start();
        file.close();
    }

    while let Some((job, (node, command, after_output))) = commands.next_ended() {
        after_output.fill(remark(&job, command, node));
    }
    Ok(())
}

/// Names the device files for a heading. Without a driver pod, their folder is known only on the node.
fn devices(node: &str) -> &'static str {
    match exec::find_route("node", node) {
        Ok(place) if !DRIVER_CONTAINERS.contains(&place.container.as_str()) => "nvidia*",
        _ => "/run/nvidia/driver/dev/nvidia*",
    }
}

/// Explains a failed command, so that its empty section is not read as "nothing found".
fn remark(job: &Job, command: &str, node: &str) -> String {
    match job.wait() {
        Err(failure) => format!("Failed to run {command} on {node}: {}\n", failure.message),
        // lsof and fuser exit with 1 whenever a device has no holder.
        Ok(()) if command == NVIDIA_SMI && job.exit_code() != Some(0) => {
            format!("Failed to run {command} on {node}\n")
        }
        Ok(()) => String::new(),
    }
}
