//! `build --on slurm`.

use super::Shared;
use super::cluster::Cluster;
use crate::support::projects::{data, scripted};
use crate::support::{Run, Runnable, Toy, eventually, find, snapshot};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

/// `top` on `left` and `right`, both on `data`.
fn diamond() -> Toy {
    let toy = Toy::named("it's 100%j a toy").with_data();
    let resources = "resources = { compile-memory = \"3GiB\" }";
    toy.component(
        "left",
        &format!("depends = [\"data\"]\n{resources}\n[cmake]\n"),
        &data("left", "l\n"),
    );
    toy.component(
        "right",
        "depends = [\"data\"]\nper-gfx = true\n[cmake]\n",
        &data("right", "r\n"),
    );
    toy.component(
        "top",
        "depends = [\"left\", \"right\"]\n[cmake]\n",
        &data("top", "t\n"),
    );
    toy
}

fn build(toy: &Toy, cluster: &Cluster, extra: &str) -> Command {
    let mut command = toy.build_command(&[], &format!("--on slurm {extra}"));
    command.env("SLURM_CONF", &cluster.conf);
    command
}

#[test]
fn a_diamond_builds_with_one_job_for_each_uncached_component() {
    let toy = diamond();
    let cluster = Cluster::start();
    let run = build(&toy, &cluster, "-j3 --slurm-arg=--time=7").run().ok();
    assert_eq!(run.actions(), "data:built left:built right:built top:built");
    let asked = [
        "data 3 2G 7:00",
        "left 2 6.50G 7:00",
        "right 3 2G 7:00",
        "top 3 2G 7:00",
    ];
    assert_eq!(cluster.jobs("%c %m %l"), asked);
    assert_eq!(snapshot(&toy.sdk), toy.clean_sdk(""));

    let run = build(&toy, &cluster, "--gfx gfx90a").run().ok();
    assert_eq!(
        run.actions(),
        "data:cached left:cached right:built top:cached"
    );
    assert_eq!(cluster.jobs("%T").len(), 6);
    build(&toy, &cluster, "--gfx gfx908 --slurm-arg=--partition=none")
        .run()
        .fails(&["invalid partition"]);
}

#[test]
fn a_failing_job_stops_only_its_dependents() {
    let toy = diamond();
    let cluster = Cluster::start();
    toy.source("left", &scripted("message(FATAL_ERROR \"left is broken\")"));
    toy.component(
        "beside",
        "depends = [\"right\"]\n[cmake]\n",
        &data("beside", "b\n"),
    );
    let run = build(&toy, &cluster, "-j1")
        .run()
        .fails(&["ended as FAILED", "left is broken"]);
    assert_eq!(
        run.actions(),
        "beside:built data:built left:failed right:built top:skipped"
    );
    assert_eq!(run.reason("top"), "it needs left, which failed");
    assert!(cluster.jobs("%T").contains(&"top CANCELLED".to_owned()));
}

#[test]
fn nodes_with_their_own_cache_exchange_results_through_the_remote_one() {
    let shared = Shared::new(diamond());
    let cluster = Cluster::start();
    let toy = &shared.toy;
    toy.build("data").ok();
    let mut command = shared.push_command("--on slurm -j1 --node-cache ../node");
    let run = command.env("SLURM_CONF", &cluster.conf).run().ok();
    assert_eq!(
        run.actions(),
        "data:cached left:built right:built top:built"
    );
    assert!(find(&toy.folder.join("node"), "data.log").is_empty());
    assert!(!toy.cache.join("work-v1/top").exists() && toy.sdk.join("share/top.txt").exists());
}

#[test]
fn ctrl_c_cancels_the_jobs() {
    let toy = diamond();
    let cluster = Cluster::start();
    toy.source("data", &scripted("execute_process(COMMAND sleep 300)"));
    let child = build(&toy, &cluster, "")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let waiting = [
        "data RUNNING",
        "left PENDING",
        "right PENDING",
        "top PENDING",
    ];
    eventually("the first job runs", || cluster.jobs("%T") == waiting);
    Command::new("sh")
        .args(["-c", &format!("kill -INT {}", child.id())])
        .run()
        .ok();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(2));
    assert!(
        !Run::from(output)
            .says(&["interrupted"])
            .stderr
            .contains("error")
    );
    eventually("all are cancelled", || {
        cluster
            .jobs("%T")
            .iter()
            .all(|job| job.ends_with("CANCELLED"))
    });
}

#[test]
fn a_job_is_sized_for_a_node_that_can_run_it() {
    // Held open, so that the controller's calls to the absent nodes reach nothing else.
    let listeners = [(); 2].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let port = |index: usize| listeners[index].local_addr().unwrap().port();
    let cluster = Cluster::start_with(&format!(
        "NodeName=down NodeAddr=127.0.0.1 Port={} CPUs=32 RealMemory=99000 State=DOWN
        NodeName=huge NodeAddr=127.0.0.1 Port={} CPUs=64 RealMemory=512000 State=DOWN
        PartitionName=all Nodes=localhost,down Default=YES
        PartitionName=other Nodes=huge
        PartitionName=small Nodes=localhost MaxCPUsPerNode=2",
        port(0),
        port(1)
    ));

    for extra in ["", "--slurm-arg=--partition=small"] {
        build(&Toy::new().with_data(), &cluster, extra).run().ok();
    }
    assert_eq!(cluster.jobs("%P %c"), ["data all 4", "data small 2"]);
}
