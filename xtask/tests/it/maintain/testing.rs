//! `test`, which runs a component's own CTest suite.

use super::*;
use crate::support::projects::scripted;

const SUITE: &str = "if(WITH_TESTS)
    enable_testing()
    add_test(good true)
    add_test(bad sh -c \"echo the reason; false\")
    add_test(unbuilt ./absent)
    add_test(skipping sh -c \"exit 77\")
    set_tests_properties(skipping PROPERTIES SKIP_RETURN_CODE 77)
    endif()";

fn verdicts(run: &Run) -> String {
    let pair =
        |test: &serde_json::Value| format!("{}:{}", test["name"], test["result"]).replace('"', "");
    run.json()["tests"]
        .as_array()
        .unwrap()
        .iter()
        .map(pair)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn only_failures_that_the_recipe_accounts_for_are_allowed() {
    let toy = Toy::new();
    let recipe = "[cmake]\n[test]\ndefines.WITH_TESTS = true\n";
    toy.component("lib", recipe, &scripted(SUITE));
    let run = toy
        .run("test lib --json")
        .fails(&["2 of the tests of lib failed"]);
    assert_eq!(
        verdicts(&run),
        "bad:failed good:passed skipping:skipped unbuilt:failed"
    );
    assert!(read(run.json()["log"].as_str().unwrap()).contains("the reason"));

    toy.recipe(
        "lib",
        &format!(
            "{recipe}known-failures = {{ bad = \"a bug\", unbuilt = \"gone\", good = \"old\" }}"
        ),
    );
    toy.run("test lib").ok().prints(&[
        "known    bad: a bug",
        "good, though it is listed as a known failure",
        "1 passed, 0 failed, 2 known to fail, 1 skipped",
    ]);
    assert_eq!(toy.plan().actions(), "lib:build");
}

#[test]
fn a_suite_that_is_missing_or_empty_is_no_success() {
    let toy = Toy::new();
    toy.component("lib", "[cmake]\n", &scripted(SUITE));
    toy.run("test lib")
        .fails(&["does not say how to test it", "[test]"]);
    toy.recipe("lib", "[cmake]\n[test]\n");
    toy.run("test lib").fails(&["no test of lib ran"]);
}
