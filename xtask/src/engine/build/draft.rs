//! Tells whether a draft, which is a build in a folder that was kept, has missed a change.
//!
//! The build tool decides what to run again, and is not trusted: whatever had read a file that has
//! changed must be seen to read it again.

use super::watch::{CONFIGURING, Reader, Usage};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// All that was read in a work folder since it was empty.
#[derive(Default, Serialize, Deserialize)]
pub struct Reads {
    pub usage: Usage,
    /// The files that have changed, each with a reader that has not read it since.
    missed: BTreeSet<(String, Reader)>,
}

impl Reads {
    /// Notes that these files of the source have changed. False if the folder must then be emptied.
    pub fn take_edits(&mut self, edited: &[String]) -> bool {
        for path in edited {
            let path = format!("source/{path}");
            // Some projects rewrite their own sources.
            if self.usage.written.contains(&path) {
                return false;
            }
            self.note_change(&path);
        }
        !self.usage.has_gaps && self.missed.iter().all(|(_, reader)| *reader != CONFIGURING)
    }

    fn note_change(&mut self, path: &str) {
        let readers = self.usage.readers.get(path).into_iter().flatten();
        self.missed
            .extend(readers.map(|reader| (path.to_owned(), *reader)));
    }

    /// Adds what one more run of the build used.
    pub fn add(&mut self, mut run: Usage) {
        for path in &run.written {
            self.note_change(path);
        }
        let is_read_again = |(path, reader): &(String, Reader)| {
            let readers = run.readers.get(path);
            readers.is_some_and(|readers| readers.contains(reader))
        };
        self.missed.retain(|missed| !is_read_again(missed));

        run.compiled.clear();
        self.usage.add(run);
    }

    /// Why the folder may not hold what an empty one would have come to, if it may not.
    pub fn doubt(&self) -> Option<String> {
        if self.usage.has_gaps {
            return Some("its build could not be traced".to_owned());
        }
        let (path, _) = self.missed.first()?;
        Some(format!(
            "its build tool did not repeat all that uses {path}"
        ))
    }
}
