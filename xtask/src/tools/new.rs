//! Writes a first recipe for a source, from what its files show.

use crate::base::error::Problem;
use crate::base::transaction::Transaction;
use crate::base::{files, paths};
use crate::engine::build::source;
use crate::model::project::recipe::Recipe;
use crate::model::project::{Project, is_plain_name};
use crate::sys::fetch::Download;
use crate::tools::init::quoted;
use crate::tools::pin::manifest_text::ManifestText;
use crate::tools::pin::update::Pinner;
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};

/// The file that marks each way to build, and the table for it. The first that is there counts.
const METHODS: [(&str, &str); 6] = [
    ("CMakeLists.txt", "[cmake]"),
    ("meson.build", "[meson]"),
    ("configure", "[autotools]"),
    ("configure.ac", "[autotools]\nautoreconf = true"),
    ("Makefile", MAKE),
    ("GNUmakefile", MAKE),
];
const MAKE: &str = r#"[needs]
make = {}

[script]
run = [["make", "PREFIX={prefix}"], ["make", "PREFIX={prefix}", "install"]]"#;

/// Adds the component `name` to the top root, and returns its recipe's path. `pin` fetches its
/// source, and writes that into the manifest's text.
pub fn add_component(
    pinner: &Pinner,
    name: &str,
    pin: impl FnOnce(&mut ManifestText) -> Result<Download>,
) -> Result<PathBuf> {
    let project = pinner.project;
    refuse_name(project, name)?;
    let mut text = ManifestText::read(project)?;
    let download = pin(&mut text)?;
    let tree = source::unpack(pinner.cache, &download).context("nothing was written")?;

    let path = project.root.join(format!("components/{name}.toml"));
    let mut transaction = Transaction::new(&project.root);
    transaction.write(&path, None, recipe(project, name, &tree.path));
    text.save(pinner.cache, project, transaction)?;
    Ok(path)
}

fn refuse_name(project: &Project, name: &str) -> Result<()> {
    if !is_plain_name(name) {
        let problem = Problem::new(format!("`{name}` cannot name a component"));
        bail!(
            problem
                .help("use only letters, digits and `-_.+`")
                .usage_error()
        );
    }
    if let Some(component) = project.components.get(name) {
        let problem = Problem::new(format!("there is a component `{name}` already"));
        let help = format!("choose another name, or change its source with `quarry pin {name}`");
        bail!(problem.at(component.file.line(1)).help(help));
    }
    if project.manifest.sources.contains_key(name) {
        let problem = Problem::new(format!("the manifest pins a source `{name}` already"));
        bail!(problem.help("choose another name, or write the recipe by hand"));
    }
    Ok(())
}

fn recipe(project: &Project, name: &str, tree: &Path) -> String {
    let mut text = format!("description = {}\n# license = \"MIT\"\n", quoted(name));
    let found = METHODS.iter().find(|(file, _)| tree.join(file).is_file());
    let Some((_, method)) = found else {
        let folder = quoted(&format!("share/{name}"));
        return text + &format!("\n# No build system was found.\n[copy]\n\".\" = {folder}\n");
    };

    match hip_settings(project).filter(|_| uses_hip(tree)) {
        Some(settings) => text += &settings,
        None => text += "depends = []\n",
    }
    format!("{text}\n{method}\n")
}

fn uses_hip(tree: &Path) -> bool {
    let mut entries = walkdir::WalkDir::new(tree).into_iter().flatten();
    entries.any(|entry| {
        let name = paths::file_name(entry.path());
        let names_hip = |bytes: &[u8]| memchr::memmem::find(bytes, b"hip::device").is_some();
        name.ends_with(".hip")
            || (name == "CMakeLists.txt"
                && files::map(entry.path()).is_ok_and(|bytes| names_hip(&bytes)))
    })
}

/// What the root's simplest library with device code has, which any other will need too.
fn hip_settings(project: &Project) -> Option<String> {
    let recipes = project
        .components
        .values()
        .map(|component| &component.recipe);
    let has_device_code = |recipe: &&Recipe| recipe.per_gfx && recipe.toolchain.is_some();
    let simplest = recipes
        .filter(has_device_code)
        .min_by_key(|recipe| recipe.depends.len())?;
    let depends = Vec::from_iter(simplest.depends.iter().map(|name| quoted(name.get_ref())));
    Some(format!(
        "depends = [{}]\ntoolchain = {}\nper-gfx = true\nenv = {{ ROCM_PATH = \"{{deps}}\" }}\n",
        depends.join(", "),
        quoted(simplest.toolchain.as_ref()?.get_ref())
    ))
}
