//! Meson and Autotools.

use crate::support::{Toy, files};

const MAIN: &str = "#include <greet.h>\n#include <stdio.h>\nint main(void) { printf(\"%s %s\", greet(), WORD); }\n";

#[test]
fn meson_and_autotools_projects_see_their_dependencies_and_relocate() {
    for mode in ["--sandbox require", "--sandbox off"] {
        let toy = Toy::named("a b").with_app();
        let meson = "project('m', 'c')\nexecutable('m', 'main.c', link_args: '-lgreet', c_args: '-DWORD=\"' + get_option('word') + '\"', install: true)";
        let source = files(&[
            ("meson.build", meson),
            ("meson_options.txt", "option('word', type: 'string')"),
            ("main.c", MAIN),
        ]);
        toy.component(
            "m",
            "depends = [\"greet\"]\n[meson]\noptions = { word = \"meson\" }",
            &source,
        );
        let configure = "AC_INIT([a], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nAC_DEFINE_UNQUOTED([WORD], [\"$with_word\"])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n";
        let source = files(&[
            ("configure.ac", configure),
            (
                "Makefile.am",
                "bin_PROGRAMS = a\na_SOURCES = main.c\na_LDADD = -lgreet\n",
            ),
            ("main.c", MAIN),
        ]);
        toy.component(
            "a",
            "depends = [\"greet\"]\n[autotools]\nautoreconf = true\nconfigure = [\"--with-word=v{version}\"]",
            &source,
        );
        toy.build(&format!("m a {mode}")).ok();
        assert_eq!(
            (toy.output_of("bin/m"), toy.output_of("bin/a")),
            ("hello meson".into(), "hello v1.0".into())
        );
    }
}
