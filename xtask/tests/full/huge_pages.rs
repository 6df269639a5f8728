//! A build's programs ask the kernel for huge pages.

use crate::support::projects::scripted;
use crate::support::{Toy, read};

#[test]
fn a_builds_programs_ask_for_huge_pages_where_the_kernel_wants_to_be_asked() {
    // Under any other setting no program asks, so this could not tell whether Quarry does its part.
    let setting = read("/sys/kernel/mm/transparent_hugepage/enabled");
    assert!(
        setting.contains("[madvise]"),
        "this test needs transparent huge pages in madvise mode, not: {setting}"
    );
    // dd copies its own memory map through a large buffer, which is marked `hg` there if it asked.
    // glibc 2.36 fails to ask in about one process in five, with or without Quarry.
    let body = "foreach(try RANGE 30)
        execute_process(COMMAND dd bs=8M iflag=fullblock if=/proc/self/smaps of=map oflag=append conv=notrunc)
        endforeach()
        install(FILES ${CMAKE_BINARY_DIR}/map DESTINATION share)";
    for mode in ["--sandbox require", "--sandbox off"] {
        let toy = Toy::new();
        toy.component("large", "[cmake]", &scripted(body));
        toy.build(mode).ok();
        let map = read(toy.sdk.join("share/map"));
        assert!(map.contains("VmFlags:"), "{mode}: the map shows no flags");
        assert!(map.contains(" hg"), "{mode}");
    }
}
