//! What a build's log says of it.

use crate::support::Toy;
use crate::support::projects::scripted;

#[test]
fn the_log_gives_the_size_of_each_commands_largest_process() {
    for sandbox in ["require", "off"] {
        let toy = Toy::new();
        let hog = "add_custom_target(hog ALL COMMAND dd if=/dev/zero of=/dev/null bs=200M count=1)
            install(FILES CMakeLists.txt DESTINATION share)";
        toy.component("hog", "[cmake]", &scripted(hog));
        toy.build(&format!("--sandbox {sandbox}")).ok();
        let log = toy.run("log hog").ok().stdout;
        let size = |line: &str| {
            line.split_once("largest process had ")?
                .1
                .strip_suffix(" MiB")?
                .parse()
                .ok()
        };
        let sizes: Vec<u32> = log.lines().filter_map(size).collect();
        assert!(matches!(sizes[..], [1..100, 200..220, 1..100]), "{log}");
    }
}
