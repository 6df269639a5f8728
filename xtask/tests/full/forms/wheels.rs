//! Wheels of several nights, and beside AMD's.

use super::bash;
use crate::support::servers::tool;
use crate::support::*;

/// Defines `get`, which has uv install its arguments from the toy's site.
const START: &str = r#"[ -d env ] || "$0" venv -q --python /usr/bin/python3 env; . env/bin/activate
    get() { "$0" pip install -q --offline --no-index --find-links dist/simple/wheels.html "$@"; }"#;

fn shell(toy: &Toy, script: &str) -> String {
    bash(toy, &format!("{START}\n{script}"), tool("uv"))
}

#[test]
fn an_upgrade_leaves_the_sdks_folder_whole_and_two_nights_never_mix() {
    let toy = Toy::new();
    toy.night(1, "first ", "--format wheel");
    toy.night(1, "first ", "--format wheel --gfx gfx1100");
    let root = shell(
        &toy,
        "get rocm-sdk-gfx1151 rocm-sdk-gfx1100; ROCM_SDK_GFX=gfx1151 rocm-sdk path",
    );
    toy.night(2, "second", "--format wheel");
    let script = format!(
        r#"get --upgrade rocm-sdk-gfx1151; cat {0}/share/note.txt
        ROCM_SDK_GFX=gfx1151 rocm-sdk path >/dev/null; cat {0}/share/note.txt
        ROCM_SDK_GFX=gfx1100 rocm-sdk path 2>said && exit 1
        grep -q 'rocm-sdk-gfx1100 does not belong' said"#,
        root.trim()
    );
    assert_eq!(shell(&toy, &script), "first second");
}

#[test]
fn amds_module_and_commands_stay_amds_in_either_order() {
    let toy = Toy::new();
    toy.night(1, "note", "--format wheel");
    // The names and the command of AMD's package `rocm`.
    for (path, text) in [
        (
            "rocm_sdk/__init__.py",
            "def initialize_process(): print('theirs')\n",
        ),
        (
            "rocm-1.dist-info/METADATA",
            "Metadata-Version: 2.1\nName: rocm\nVersion: 1\n",
        ),
        (
            "rocm-1.dist-info/WHEEL",
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        ),
        (
            "rocm-1.dist-info/entry_points.txt",
            "[console_scripts]\nrocm-sdk = rocm_sdk:initialize_process\n",
        ),
        ("rocm-1.dist-info/RECORD", "rocm_sdk/__init__.py,,\n"),
    ] {
        write(&toy.folder.join("amd").join(path), text);
    }
    let theirs = "./rocm-1-py3-none-any.whl";
    shell(&toy, &format!("python -m zipfile -c {theirs} amd/*"));

    for [first, second] in [[theirs, "rocm-sdk-gfx1151"], ["rocm-sdk-gfx1151", theirs]] {
        let script = format!(
            r#"get {first}; get {second}; python -c 'import rocm_sdk; rocm_sdk.initialize_process()'
            rocm-sdk 2>said; grep -q "warning: .*quarry-sdk" said
            cat "$(quarry-sdk path)/share/note.txt"; rm -r env"#
        );
        assert_eq!(shell(&toy, &script), "theirs\ntheirs\nnote", "{first}");
    }
}

/// Has `note` leave the wheel of a package whose module holds `text`.
fn carry_package(toy: &Toy, text: &str) {
    let info = format!("My_Tool-1+{text}.dist-info");
    let metadata = format!("Metadata-Version: 2.1\nName: My_Tool\nVersion: 1+{text}\n");
    let sources = files(&[
        ("my_tool.py", &format!("print('{text}')\n")),
        (&format!("{info}/METADATA"), &metadata),
        (
            &format!("{info}/WHEEL"),
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        ),
        (&format!("{info}/RECORD"), "my_tool.py,,\n"),
    ]);
    let recipe = format!(
        r#"needs.python3 = {{}}
        script.run = [["mkdir", "-p", "{{prefix}}/share/wheels"],
            ["python3", "-m", "zipfile", "-c", "{{prefix}}/share/wheels/My_Tool-1+{text}-py3-none-any.whl", "my_tool.py", "{info}"]]"#
    );
    toy.component("note", &recipe, &sources);
}

#[test]
fn a_wheel_in_the_sdk_is_published_once_and_comes_with_the_sdk_that_it_was_built_for() {
    let toy = Toy::new();
    let publish = |text, rest: &str| {
        carry_package(&toy, text);
        toy.dist(&format!("note --format wheel --keep 1 {rest}"))
            .ok();
    };
    publish("old", "--date 20250101");
    publish("mine", "--date 20250102");
    publish("other", "--date 20250102 --gfx gfx1100");
    assert_eq!(find(&toy.dist_folder(), "-any.whl").len(), 2);

    // The first release refuses an index with such a name in the lists that it reads.
    let index = publishing::true_index(&toy.dist_folder());
    let kinds = |list| machine::column(&index["sdks"][0][list], "kind").join(" ");
    assert_eq!(kinds("forms"), "wheel common-wheel");
    assert_eq!(kinds("packages"), "package-wheel");

    let script = r#"name=$(ls dist/simple | grep gfx1151)
        "$0" pip install -q --offline --index-url "file://$PWD/dist/simple/" "$name[my-tool]"
        python -m my_tool; test -f "$(quarry-sdk path)/env.sh"; find env -name '*.whl'"#;
    assert_eq!(shell(&toy, script), "mine\n");
}
