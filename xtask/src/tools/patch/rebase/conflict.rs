//! A conflict in the work tree: leaving it for the user, and telling whether it is resolved.

use crate::base::files;
use crate::model::project::queue::Patch;
use crate::tools::patch::git::Git;
use anyhow::Result;

/// The files that git could not merge.
pub fn unmerged_files(git: &Git) -> Result<Vec<String>> {
    git.names(&["diff", "--name-only", "--diff-filter=U"])
}

/// Applies the hunks that fit. The others are in the `.rej` files that this returns.
pub fn leave_rejects(git: &Git, patch: &Patch) -> Result<Vec<String>> {
    let mut apply = git.command(&["apply", "--reject", &format!("-p{}", patch.entry.strip)]);
    if patch.entry.reverse {
        apply = apply.arg("-R");
    }
    let output = apply.arg(git.file_with(&patch.bytes)?).output()?;

    // git writes no rejects for a file that is gone, and its part must not be lost unseen.
    let is_about_whole_file = |line: &str| {
        line.starts_with("error: ")
            && !line.contains("while searching for")
            && !line.contains("patch failed")
    };
    if String::from_utf8_lossy(&output.stderr)
        .lines()
        .any(is_about_whole_file)
    {
        files::write(&git.folder.join("whole-patch.rej"), &patch.bytes, false)?;
    }

    // All but the rejects is staged, so that they show as files to deal with.
    git.run(&["add", "--all", "--force"])?;
    let mut rejects = git.names(&["diff", "--cached", "--name-only", "--diff-filter=A"])?;
    rejects.retain(|name| name.ends_with(".rej"));
    for name in &rejects {
        git.run(&["rm", "--quiet", "--cached", "--", name])?;
    }
    Ok(rejects)
}

/// Whether `file` holds conflict markers.
pub fn has_markers(git: &Git, file: &str) -> bool {
    let bytes = std::fs::read(git.folder.join(file)).unwrap_or_default();
    bytes
        .split(|byte| *byte == b'\n')
        .any(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
}

/// What the user has yet to do in the work tree, one line for each file. `marked` are
/// the files that were left with conflict markers.
pub fn unresolved(git: &Git, marked: &[String]) -> Result<Vec<String>> {
    let mut tasks = Vec::new();
    for file in marked {
        if has_markers(git, file) {
            tasks.push(format!("{file} still has conflict markers"));
        }
    }
    for file in unmerged_files(git)? {
        if !marked.contains(&file) {
            tasks.push(format!("{file} needs `git add` or `git rm`"));
        }
    }

    let mut stray = git.names(&["ls-files", "--others"])?;
    let added = git.names(&["diff", "HEAD", "--name-only", "--diff-filter=A"])?;
    stray.extend(added.into_iter().filter(|file| file.ends_with(".rej")));
    for file in stray {
        if file.ends_with(".rej") {
            tasks.push(format!("{file} must be worked in by hand, then deleted"));
        } else {
            tasks.push(format!("{file} needs `git add`, or must be deleted"));
        }
    }
    Ok(tasks)
}
