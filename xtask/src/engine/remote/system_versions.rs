//! Whether this machine's glibc and GCC runtime are new enough for a build made elsewhere.

use crate::base::{files, paths};
use crate::sys::elf;
use crate::sys::process::Process;
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::Path;

/// The newest symbol version of each family, such as `GLIBC`.
pub type Versions = BTreeMap<String, String>;

/// What the system libraries that the loader knows offer.
pub fn offered() -> Result<Versions> {
    let mut offered = Versions::new();
    let known = Process::new("ldconfig").arg("-p").read()?;
    let libraries = known.lines().filter(|line| line.contains("x86-64"));
    for (_, path) in libraries.filter_map(|line| line.split_once(" => ")) {
        if !elf::is_system_library(&paths::file_name(path)) {
            continue;
        }
        let Ok(bytes) = files::map(Path::new(path)) else {
            continue;
        };
        // Version names are among the dynamic strings; no symbol's name ends like one.
        let strings = elf::section(&bytes, ".dynstr")?.unwrap_or_default();
        for name in strings.split(|byte| *byte == 0) {
            if let Ok(name) = str::from_utf8(name)
                && let Some((family, version)) = name.rsplit_once('_')
            {
                elf::raise_floor(&mut offered, family, version);
            }
        }
    }
    Ok(offered)
}

/// The first of `required` that is newer than what is offered, in words.
pub fn shortfall(required: &Versions, offered: &Versions) -> Option<String> {
    let mut raised = offered.clone();
    for (family, version) in required {
        elf::raise_floor(&mut raised, family, version);
        let here = offered.get(family);
        if raised.get(family) != here {
            let here = here.map_or("none", String::as_str);
            return Some(format!(
                "it needs {family} {version}, and this machine has {here}"
            ));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_by_number() {
        let glibc = |version: &str| Versions::from([("GLIBC".to_owned(), version.to_owned())]);
        assert_eq!(shortfall(&glibc("2.4"), &glibc("2.36")), None);
        assert_eq!(shortfall(&glibc("2.36"), &glibc("2.36")), None);
        assert!(
            shortfall(&glibc("2.38"), &glibc("2.36"))
                .unwrap()
                .ends_with("has 2.36")
        );
        assert!(
            shortfall(&glibc("2.4"), &Versions::new())
                .unwrap()
                .ends_with("has none")
        );
    }
}
