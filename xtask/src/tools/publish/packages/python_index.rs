//! The static pages that pip and uv find wheels through: PyPA's "Simple repository API".

use crate::sys::http;
use crate::tools::publish::index::{Index, is_name_character};
use crate::tools::publish::naming::simplified;
use std::collections::BTreeMap;

/// The folder of a site that is given as `--index-url`.
pub const FOLDER: &str = "simple";
/// Lists every wheel, for `--find-links`. Unlike the others, it needs no server that answers for
/// a folder.
pub const ALL_WHEELS: &str = "simple/wheels.html";
/// Lists the projects.
pub const ALL_PROJECTS: &str = "simple/index.html";

/// Whether `name` could be one of [`pages`].
pub fn is_page(name: &str) -> bool {
    match name.split('/').collect::<Vec<_>>()[..] {
        [FOLDER, project, "index.html"] => {
            project.starts_with(char::is_alphanumeric) && project.chars().all(is_name_character)
        }
        _ => [ALL_WHEELS, ALL_PROJECTS].contains(&name),
    }
}

fn page(links: &str) -> String {
    format!(
        "<!DOCTYPE html>\n<html>\n<head><meta name=\"pypi:repository-version\" content=\"1.0\">\
         <title>Wheels</title></head>\n<body>\n{links}</body>\n</html>\n"
    )
}

/// Each page by its path in the site. There is none if the index has no wheel.
///
/// `Index::parse` has seen to it that a file's name holds nothing for HTML to escape.
pub fn pages(index: &Index) -> BTreeMap<String, String> {
    let mut projects: BTreeMap<String, String> = BTreeMap::new();
    let mut all = String::new();
    for file in index.files().filter(|file| file.name.ends_with(".whl")) {
        let name = &file.name;
        let project = simplified(name.split('-').next().unwrap_or(name), "-");
        let address = format!("{}#sha256={}", http::escape(name), file.sha256);
        let link = |top: &str| format!("<a href=\"{top}/{address}\">{name}</a><br>\n");
        *projects.entry(project).or_default() += &link("../..");
        all += &link("..");
    }

    let mut pages = BTreeMap::new();
    let mut list = String::new();
    for (project, links) in projects {
        list += &format!("<a href=\"{project}/\">{project}</a><br>\n");
        pages.insert(format!("{FOLDER}/{project}/index.html"), page(&links));
    }
    if !list.is_empty() {
        pages.insert(ALL_PROJECTS.to_owned(), page(&list));
        pages.insert(ALL_WHEELS.to_owned(), page(&all));
    }
    pages
}
