//! Checks that span more than one key or file.

use super::recipe::{Name, SourceName};
use super::{Component, Project, placeholder};
use crate::base::error::Problem;
use crate::base::text::TextFile;
use std::collections::BTreeSet;
use std::ops::Range;

type Checked = Result<(), Problem>;

pub fn project(project: &Project) -> Checked {
    let manifest = &project.manifest;
    let members = manifest
        .toolchains
        .values()
        .map(|toolchain| &toolchain.components);
    for name in manifest.sets.values().chain(members).flatten() {
        known_component(project, &manifest.file, name)?;
    }
    for component in project.components.values() {
        references(project, component)?;
        bounds(project, component)?;
        method(component)?;
        values(project, component)?;
        checks(component)?;
    }
    Ok(())
}

fn known_component(project: &Project, file: &TextFile, name: &Name) -> Checked {
    project
        .component(name.get_ref())
        .map(drop)
        .map_err(|problem| problem.at(file.place_of(name)))
}

fn references(project: &Project, Component { file, recipe, .. }: &Component) -> Checked {
    for name in recipe.depends.iter().chain(&recipe.build_depends) {
        known_component(project, file, name)?;
    }
    let toolchains = &project.manifest.toolchains;
    if let Some(name) = recipe
        .toolchain
        .as_ref()
        .filter(|name| !toolchains.contains_key(name.get_ref()))
    {
        return Err(
            Problem::new(format!("the manifest has no toolchain `{name}`"))
                .at(file.place_of(name))
                .suggest(name.get_ref(), toolchains.keys()),
        );
    }
    if let Some(pinned) = &recipe.pinned
        && let Some(toolchain) = &project.manifest.pinned
    {
        let environment = toolchain.environment(&pinned.get_ref().environment);
        environment.map_err(|problem| problem.at(file.place_of(pinned)))?;
    }
    let warnings = recipe.host.iter().flat_map(|host| &host.warnings);
    for name in recipe
        .unsupported
        .keys()
        .chain(warnings.map(|warning| &warning.gfx))
    {
        project
            .gpus
            .expand(name.get_ref())
            .map_err(|problem| problem.at(file.place_of(name)))?;
    }
    for (name, option) in &recipe.options {
        if !option.values.contains(&option.default) {
            return Err(
                Problem::new(format!("the default of `{name}` is not among its values"))
                    .at(file.place_of(name))
                    .suggest(&option.default, &option.values),
            );
        }
    }
    if let Some(name) = recipe
        .needs
        .keys()
        .find(|name| !super::is_plain_name(name.get_ref()))
    {
        return Err(Problem::new(format!("`{name}` is not a program's name"))
            .at(file.place_of(name))
            .help("name the program alone; list paths under its `files`"));
    }
    match recipe
        .run_paths
        .iter()
        .find(|path| !path.get_ref().starts_with("$ORIGIN"))
    {
        Some(path) => Err(Problem::new(format!(
            "the run path `{path}` would tie the SDK to one place"
        ))
        .at(file.place_of(path))
        .help("start it with `$ORIGIN`")),
        None => Ok(()),
    }
}

fn bounds(project: &Project, component: &Component) -> Checked {
    for (name, bound) in &component.recipe.bounds {
        let (dependencies, place) = (
            project.reached_from(component),
            component.file.place_of(name),
        );
        if !dependencies.contains(name.get_ref().as_str()) {
            let problem = Problem::new(format!("`{}` does not depend on `{name}`", component.name));
            return Err(problem.at(place).suggest(name.get_ref(), dependencies));
        } else if bound.reason.trim().is_empty() {
            let problem = Problem::new(format!("the bound on `{name}` has no reason"));
            return Err(problem.at(place).help("say what goes wrong outside it"));
        }
    }
    Ok(())
}

impl Project {
    /// All that a component depends on, directly or not.
    pub fn reached_from<'a>(&'a self, component: &'a Component) -> BTreeSet<&'a str> {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![component]);
        while let Some(component) = pending.pop() {
            for (name, _) in self.dependency_names(&component.recipe) {
                if reached.insert(name.get_ref().as_str()) {
                    pending.extend(self.components.get(name.get_ref()));
                }
            }
        }
        reached
    }
}

fn method(
    Component {
        name, file, recipe, ..
    }: &Component,
) -> Checked {
    let systems = [
        recipe.cmake.is_some(),
        recipe.meson.is_some(),
        recipe.autotools.is_some(),
    ];
    let installs_only =
        !(recipe.copy.is_empty() && recipe.files.is_empty() && recipe.links.is_empty());
    let lacks_source = recipe
        .source
        .as_ref()
        .filter(|source| matches!(source.get_ref(), SourceName::Present(false)));
    if systems.iter().filter(|used| **used).count() > 1 {
        Err(
            Problem::new(format!("`{name}` names more than one build system"))
                .at(file.line(1))
                .help("keep one of [cmake], [meson] and [autotools]"),
        )
    } else if !recipe.compiles() && !installs_only && recipe.root().is_none() {
        Err(
            Problem::new(format!("`{name}` does not say how it is built"))
                .at(file.line(1))
                .help("add a line `[cmake]`, or one of [meson], [autotools], [copy] and [files]"),
        )
    } else if let Some(test) = recipe.test.as_ref().filter(|_| recipe.cmake.is_none()) {
        Err(
            Problem::new(format!("`{name}` has [test] but is not built with CMake"))
                .at(file.place_of(test))
                .help("only CTest suites can be run; remove this table"),
        )
    } else if let Some(source) =
        lacks_source.filter(|_| recipe.compiles() || !recipe.copy.is_empty())
    {
        Err(
            Problem::new(format!("`{name}` has no source to build or copy from"))
                .at(file.place_of(source))
                .help("name a pinned source here"),
        )
    } else {
        Ok(())
    }
}

fn values(project: &Project, Component { file, recipe, .. }: &Component) -> Checked {
    let tables = [
        Some(&recipe.env),
        recipe.cmake.as_ref().map(|cmake| &cmake.defines),
        recipe.meson.as_ref().map(|meson| &meson.options),
        recipe.test.as_ref().map(|test| &test.get_ref().defines),
    ];
    let settings = tables
        .into_iter()
        .flatten()
        .flat_map(|table| table.values());
    let arguments = recipe
        .autotools
        .iter()
        .flat_map(|autotools| &autotools.configure);
    let texts = settings
        .map(|value| (value.get_ref().render(["", ""], ";"), value.span()))
        .chain(arguments.map(|argument| (argument.get_ref().clone(), argument.span())));

    let mut known: Vec<String> = placeholder::VALUES
        .iter()
        .chain(&placeholder::FOLDERS)
        .map(|name| name.to_string())
        .collect();
    known.extend(recipe.options.keys().map(|name| format!("option:{name}")));
    let dependencies = project
        .dependency_names(recipe)
        .map(|(name, _)| name.get_ref());
    let has_root = |name: &&String| {
        project
            .components
            .get(*name)
            .is_some_and(|other| other.recipe.root().is_some())
    };
    known.extend(
        dependencies
            .filter(has_root)
            .map(|name| format!("root:{name}")),
    );

    known.extend(
        project
            .dependency_names(recipe)
            .map(|(name, _)| format!("major:{name}")),
    );

    for (text, span) in texts {
        let used = known_placeholders(file, &text, span.clone(), &known)?;
        if used.contains(&"gfx") && !recipe.per_gfx {
            return Err(Problem::new(
                "`{gfx}` is used in a component that is built once for all GPUs",
            )
            .at(file.place(span.start))
            .help("add `per-gfx = true` at the top of the recipe"));
        }
    }
    Ok(())
}

fn checks(Component { file, recipe, .. }: &Component) -> Checked {
    let known = ["sdk".to_owned(), "gfx".to_owned()];
    for written in &recipe.checks {
        let check = written.get_ref();
        let commands = || {
            check
                .run
                .iter()
                .chain(&check.run_on_gpu)
                .chain(&check.run_shadowed)
        };
        if check.run.is_empty() || commands().any(Vec::is_empty) {
            return Err(Problem::new(format!("the check `{}` has an empty command", check.name))
                .at(file.place_of(written))
                .help(
                    "write each command as a list of arguments: run = [[\"{sdk}/bin/app\", \"--version\"]]",
                ));
        }
        for argument in commands().flatten() {
            known_placeholders(file, argument, written.span(), &known)?;
        }
    }
    Ok(())
}

fn known_placeholders<'a>(
    file: &TextFile,
    text: &'a str,
    span: Range<usize>,
    known: &[String],
) -> Result<Vec<&'a str>, Problem> {
    let used = placeholder::names(text).map_err(|problem| problem.at(file.place(span.start)))?;
    match used
        .iter()
        .find(|name| !known.iter().any(|known| known == *name))
    {
        Some(name) => Err(Problem::new(format!("unknown placeholder `{{{name}}}`"))
            .at(file.place(span.start))
            .suggest(
                &format!("{{{name}}}"),
                known.iter().map(|name| format!("{{{name}}}")),
            )),
        None => Ok(used),
    }
}
