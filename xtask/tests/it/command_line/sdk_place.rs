//! A build of some components does not take the others away from the default folder.

use crate::support::{Toy, read, snapshot};

fn with_files(names: &[&str]) -> Toy {
    let toy = Toy::new();
    for name in names {
        toy.write(&format!("components/{name}/file"), "one");
        toy.recipe(
            name,
            &format!("source = false\n[files]\n\"share/{name}\" = \"file\""),
        );
    }
    toy
}

#[test]
fn fewer_components_go_beside_the_whole_sdk() {
    let toy = with_files(&["a", "b"]);
    let whole = toy.root.join("out/sdk-gfx1151");
    let built = |extra: &str| toy.run(&format!("build --gfx gfx1151 {extra}")).ok();

    // While nothing would be lost, the default folder is used.
    for extra in ["a", "", "b a", "--set default"] {
        let run = built(extra);
        assert_eq!(run.stdout.trim_end(), whole.to_str().unwrap());
        assert!(!run.stderr.contains("warning: the SDK"), "{}", run.stderr);
    }

    let before = snapshot(&whole);
    toy.write("components/a/file", "two");
    let run = built("a").says(&["would lose b", "`--out out/sdk-gfx1151`"]);
    let beside = toy.root.join("out/sdk-gfx1151-a");
    assert_eq!(run.stdout.trim_end(), beside.to_str().unwrap());
    assert_eq!(read(beside.join("share/a")), "two");
    assert_eq!(snapshot(&whole), before);

    built("a --out out/sdk-gfx1151").says(&["will no longer have b"]);
    assert!(!whole.join("share/b").exists());
}

#[test]
fn many_names_fit_in_a_folders_name_and_a_smaller_default_set_is_announced() {
    let names = ["a", "b", "c", "d", "e", "f", "g"].map(|letter| letter.repeat(50));
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let toy = with_files(&names);
    toy.run("build --gfx gfx1151").ok();
    toy.run(&format!("build --gfx gfx1151 {}", names[1..].join(" ")))
        .ok()
        .prints(&["out/sdk-gfx1151-"]);

    toy.set_default(&names[1..]);
    toy.run("build --gfx gfx1151")
        .ok()
        .says(&[&format!("will no longer have {}\n", names[0])])
        .prints(&["out/sdk-gfx1151\n"]);
}

#[test]
fn lists_of_targets_too_long_for_a_file_name_get_a_folder_each() {
    let toy = with_files(&["a"]);
    let many = "gfx803,gfx900,gfx902,gfx904,gfx906,gfx908,gfx909,gfx90a,gfx90c,gfx940,gfx941,gfx942,\
        gfx950,gfx1010,gfx1011,gfx1012,gfx1013,gfx1030,gfx1031,gfx1032,gfx1033,gfx1034,gfx1035,\
        gfx1036,gfx1100,gfx1101,gfx1102,gfx1103,gfx1150,gfx1151,gfx1152,gfx1153,gfx1200,gfx1201";
    let folders = [many.to_owned(), many.replace("gfx90a", "gfx90a:xnack-")]
        .map(|list| toy.run(&format!("build --gfx {list}")).ok().stdout);

    assert_ne!(folders[0], folders[1]);
    for folder in folders {
        assert_eq!(read(format!("{}/share/a", folder.trim_end())), "one");
    }
}
