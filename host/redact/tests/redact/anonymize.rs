use gather_redact::Anonymizer;
use serde_json::json;

use crate::support::{HARMLESS, assert_same_lines, gunzip, gzip, random_text, run};

fn anonymizer() -> Anonymizer {
    Anonymizer::new(&["gpu-10", "gpu-1", "h100-a.dc1.acme.zone"].map(String::from))
}

#[track_caller]
fn assert_becomes(lines: &[(&str, &str)]) {
    let (input, expected): (Vec<_>, Vec<_>) = lines.iter().copied().unzip();
    assert_same_lines(&anonymizer().text(&input.join("\n")), &expected.join("\n"));
}

#[test]
fn node_names() {
    assert_becomes(&[
        (
            "gpu-1 gpu-10 gpu-100 GPU-1",
            "anon-node-0001 anon-node-0002 gpu-100 GPU-1",
        ),
        (
            "pod etcd-gpu-1, \"a\\ngpu-1\"",
            "pod etcd-anon-node-0001, \"a\\nanon-node-0001\"",
        ),
        (
            "h100-a.dc1.acme.zone H100-A",
            "anon-node-0003 anon-node-0003",
        ),
        ("gpu-1.dc1.acme.zone", "anon-node-0001.domain-1.example"),
        ("nfs.dc1.acme.zone:/home", "domain-2.example:/home"),
    ]);
}

#[test]
fn file_names_agree_with_contents() {
    let anonymizer = anonymizer();
    for (path, expected) in [
        (
            "nvidia-bug-report_gpu-1.log.gz",
            "nvidia-bug-report_anon-node-0001.log.gz",
        ),
        (
            "nodes/h100-a.dc1.acme.zone/dmesg.log",
            "nodes/anon-node-0003/dmesg.log",
        ),
        ("usage_h100-a.dc1.acme.zone.log", "usage_anon-node-0003.log"),
        ("gpu_operand_pods.status", "gpu_operand_pods.status"),
    ] {
        assert_eq!(anonymizer.path(path), expected);
        assert_eq!(
            anonymizer.text(&format!("wrote {path}.")),
            format!("wrote {expected}.")
        );
    }
}

#[test]
fn addresses() {
    assert_becomes(&[
        ("10.254.0.1:6443, 10.254.0.1.", "240.0.0.1:6443, 240.0.0.1."),
        ("172.16.0.0/12 203.0.113.9", "240.0.0.2/12 240.0.0.3"),
        (
            "nameserver 8.8.8.8 is 8.8.8.8",
            "nameserver 240.0.0.4 is 240.0.0.4",
        ),
        ("ip-10-254-0-1", "ip-240-0-0-1"),
        (
            "[fd00:10::5]:80 addr:FD00:10:0::5",
            "[2001:db8::5]:80 addr:2001:db8::5",
        ),
        (
            "ether b8:ce:f6:01:02:03 mac:B8:CE:F6:01:02:03",
            "ether 02:00:00:00:00:01 mac:02:00:00:00:00:01",
        ),
        ("B8-CE-F6-01-02-04", "02:00:00:00:00:02"),
    ]);
}

#[test]
fn domains() {
    assert_becomes(&[
        (
            "registry.acme.com/nvidia/driver:580",
            "domain-2.example/nvidia/driver:580",
        ),
        (
            "ops@acme.de https://git.acme.sh/a",
            "anon-user-0001@domain-3.example https://domain-4.example/a",
        ),
        (
            "git.acme.sh registry.acme.com.crt",
            "domain-4.example domain-2.example.crt",
        ),
    ]);
}

#[test]
fn versions_times_and_public_names_stay() {
    let text = "12.4.0.1 cuda 12.4.0.1 libcurand.so.10.3.5.147 Version: 10.3.5.147 v1.2.3.4\n\
        96.00.74.00.01 580.82.07 5.15.167.4-microsoft 24.10.1.1-1 6.8.0-60-generic\n\
        127.0.0.1 0.0.0.0:8080 255.255.255.0 169.254.169.254 ::1 ff:ff:ff:ff:ff:ff\n\
        10:00:00.123 0000:3b:00.0 std::face::add 2025-06-01T10:00:00Z\n\
        nvidia.com/gpu.present nvcr.io/nvidia/cuda feature.node.kubernetes.io/pci-10de.present\n\
        kubernetes.default.svc.cluster.local https://kubernetes.default.svc main.go rc.local\n\
        io.containerd.runc.v2 nvidia-bug-report.sh unix:///run/containerd.sock Serial Number: N/A\n";
    for text in [text, HARMLESS[1], HARMLESS[2], HARMLESS[3]] {
        assert_same_lines(&anonymizer().text(text), text);
    }
}

#[test]
fn a_learnt_serial_is_replaced_without_its_label() {
    let anonymizer = anonymizer();
    let report = "    Serial Number   : 1654922001234\nMachine ID:  0f3a9c1b7e5d4a2c\n";
    anonymizer.learn(&gzip(report.as_bytes())[..]).unwrap();
    let text = anonymizer.text("H100, 1654922001234, /var/log/journal/0f3a9c1b7e5d4a2c/");
    assert_eq!(
        text,
        "H100, 9990000000001, /var/log/journal/anon-serial-0002/"
    );
    let mapping = serde_json::to_value(anonymizer.mapping()).unwrap();
    assert_eq!(mapping["serials"]["1654922001234"], "9990000000001");
    assert_eq!(mapping["nodes"]["gpu-10"], "anon-node-0002");
}

#[test]
fn objects() {
    let mut node = json!({"gpu-1": ["10.0.0.7"], "providerID": "aws:///us-east-1a/i-0abc1234"});
    assert_eq!(anonymizer().object(&mut node), 3);
    let provider = "aws:///us-east-1a/anon-serial-0001";
    assert_eq!(
        node,
        json!({"anon-node-0001": ["240.0.0.1"], "providerID": provider})
    );
}

#[test]
fn what_cannot_be_inspected_is_dropped_and_reported() {
    let (line, long) = (random_text(76), random_text(300));
    let report = format!("on gpu-1\n{line}\nZq9x\n\ndone\nca: {long}\n");
    let (output, report) = run(anonymizer().stream(Vec::new()), &gzip(report.as_bytes()));
    let expected = "on anon-node-0001\nEXCLUDED\nEXCLUDED\n\ndone\nca: EXCLUDED\n";
    assert_eq!(String::from_utf8(gunzip(&output)).unwrap(), expected);
    assert_eq!(report.uninspected, ["base64 data"]);

    let (output, report) = run(anonymizer().stream(Vec::new()), b"\xfd7zXZ\0 and the rest");
    assert!(output.is_empty());
    assert_eq!(report.uninspected, ["xz data"]);
}

#[test]
fn the_server_and_the_context_are_replaced_unless_they_are_common_words() {
    let text = "https://apihost:6443 apihost acme-east default";
    let named = Anonymizer::of_cluster(&[], "https://apihost:6443", Some("acme-east"));
    assert_eq!(
        named.text(text),
        "https://domain-1.example:6443 domain-1.example anon-context-1 default"
    );
    let common = Anonymizer::of_cluster(&[], "https://localhost:6443", Some("default"));
    assert_eq!(common.text("localhost default"), "localhost default");
}

/// Each `«name»` must be replaced, by the same stand-in everywhere, and nothing else may change.
#[track_caller]
fn assert_replaces_marked(anonymizer: &Anonymizer, marked: &str) {
    let input = marked.replace(['«', '»'], "");
    anonymizer.learn(input.as_bytes()).unwrap();
    let output = anonymizer.text(&input).into_owned();
    let mapping = serde_json::to_value(anonymizer.mapping()).unwrap();
    let stand_in = |name: &str| {
        let tables = mapping.as_object().unwrap().values();
        let mut found = tables.filter_map(|table| table[name.to_lowercase()].as_str());
        found.next().unwrap_or("«not in the mapping»").to_owned()
    };
    let parts = marked.split(['«', '»']).enumerate();
    let expected = parts.map(|(index, part)| match index % 2 {
        0 => part.to_owned(),
        _ => stand_in(part),
    });
    assert_same_lines(&output, &String::from_iter(expected));
}

/// The cases are separated by empty lines, and each starts with nothing learnt.
#[track_caller]
fn assert_cases(cases: &str) {
    for case in cases.split("\n\n") {
        let anonymizer = Anonymizer::new(&[]);
        anonymizer.keep_namespace("accel");
        assert_replaces_marked(&anonymizer, case);
    }
}

#[test]
fn cloud_accounts() {
    assert_cases(include_str!("samples/identities/cloud.txt"));
}

#[test]
fn users_of_email_addresses() {
    assert_cases(include_str!("samples/identities/emails.txt"));
}

#[test]
fn addresses_that_look_like_versions() {
    assert_cases(include_str!("samples/identities/versions.txt"));
}

#[test]
fn serial_numbers_of_cards() {
    assert_cases(include_str!("samples/identities/cards.txt"));
}

#[test]
fn tenants_namespaces_and_pods() {
    assert_cases(include_str!("samples/identities/tenants.txt"));
}

#[test]
fn tenants_that_are_named_by_common_words() {
    assert_cases(include_str!("samples/identities/common_words.txt"));
}

#[test]
fn harmless_text_teaches_no_name() {
    let anonymizer = anonymizer();
    for text in HARMLESS {
        anonymizer.learn(text.as_bytes()).unwrap();
    }
    anonymizer.text("");
    let found = anonymizer.mapping();
    for table in [found.namespaces, found.pods, found.objects, found.cloud_ids] {
        assert_eq!(table, Default::default());
    }
}

#[test]
fn dashed_addresses_have_the_stand_ins_of_the_dotted_ones() {
    let unchanged = "2025-10-12-10-30-15 6.8.0-1-2-3-4 1-2-3-4 libnpp-10-2-1-12.4 ip-127-0-0-1";
    assert_becomes(&[
        ("10.244.1.7 fd00:10::7", "240.0.0.1 2001:db8::2"),
        (
            "10-244-1-7.default.pod.cluster.local pod-10-244-1-7",
            "240-0-0-1.default.pod.cluster.local pod-240-0-0-1",
        ),
        (
            "http://10-244-1-7.default.pod:80 fd00-10--7.default.pod",
            "http://240-0-0-1.default.pod:80 2001-db8--2.default.pod",
        ),
        ("pool-1-10-244-1-7", "pool-1-240-0-0-1"),
        (
            "ip-10-244-1-7.us-east-2.compute.internal api.acme.10-244-1-7.nip.io",
            "ip-240-0-0-1.domain-2.example domain-3.example",
        ),
        (
            "ec2-3-15-22-140 3.15.22.140 100-64-0-9.web.default.svc",
            "ec2-240-0-0-3 240.0.0.3 240-0-0-4.web.default.svc",
        ),
        (unchanged, unchanged),
    ]);
}

#[test]
fn local_paths() {
    let anonymizer = anonymizer();
    let paths = ["/tmp/out/", "/home/jo/My Cases", "/etc/acme/site.toml"];
    for path in paths.iter().chain(&["/tmp", "/run/nvidia/driver"]) {
        anonymizer.learn_local_path(path);
    }
    assert_replaces_marked(
        &anonymizer,
        "«/tmp/out» «/tmp/out».tar.gz «/home/jo/My Cases»/a policy=«/etc/acme/site.toml»\n\
         /tmp/output /var/tmp/out /tmp /run/nvidia/driver",
    );
}
