//! Random patch commands, with kills and failed writes, never lose what the user wrote.

use crate::support::*;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

const STEPS: usize = 90;

/// A user who writes words that occur nowhere else, and never says `--discard`.
struct User {
    toy: Toy,
    random: fastrand::Rng,
    tree: PathBuf,
    words: Vec<String>,
    version: u32,
}

impl User {
    fn new(seed: u64) -> Self {
        let toy = Toy::new();
        toy.component(
            "lib",
            "[copy]\nshared = \"shared\"",
            &files(&[("shared", "version 0\n")]),
        );
        toy.series("lib", &[("a.patch", &diff("shared", "version 0", "ours"))]);
        Self {
            tree: toy.root.join("edit/lib/source"),
            random: fastrand::Rng::with_seed(seed),
            toy,
            words: Vec::new(),
            version: 0,
        }
    }

    fn word(&mut self) -> String {
        self.words.push(format!("word{}end", self.words.len()));
        self.words.last().unwrap().clone()
    }

    /// git, which may fail in the state that the tree is in.
    fn try_git(&self, line: &str) -> String {
        let mut command = Command::new("git");
        command
            .env("GIT_DIR", self.tree.join(".git"))
            .current_dir(&self.tree);
        command.args(["-c", "user.name=A", "-c", "user.email=a@example.org"]);
        command.args(line.split(' ')).run().stdout
    }

    fn write_in_tree(&mut self) {
        let word = self.word();
        let shared = std::fs::read_to_string(self.tree.join("shared")).unwrap_or_default();
        if shared.contains("<<<<<<<") {
            let kept = self.words.iter().filter(|old| shared.contains(*old));
            let kept: String = kept.map(|old| format!("{old}\n")).collect();
            return write(&self.tree.join("shared"), format!("{kept}{word}\n"));
        }

        write(&self.tree.join(&word), format!("{word}\n"));
        let next = ["", "add -A", "stash -u", "commit", "commit", "commit"];
        match self.random.choice(next).unwrap() {
            "" => {}
            "commit" => self.tidy(),
            line => drop(self.try_git(line)),
        }
    }

    fn tidy(&self) {
        for line in ["stash pop", "add -A", "commit -m Work"] {
            self.try_git(line);
        }
    }

    /// Runs a command, which may be killed or find a folder read-only. Returns whether it succeeded.
    fn quarry(&mut self, line: &str) -> bool {
        let folder = self
            .random
            .choice(["patches/lib", "edit", "manifests"])
            .unwrap();
        let read_only = r#"mount -o bind,ro "$0" "$0"; exec "$@""#;
        let mut command = match self.random.u8(..6) {
            0 => self
                .toy
                .command_under(&["unshare", "-Urm", "sh", "-c", read_only, folder], line),
            _ => self.toy.command(line),
        };
        let mut child = command
            .process_group(0)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        if self.random.u8(..4) == 0 {
            std::thread::sleep(Duration::from_millis(self.random.u64(..150)));
            killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL).ok();
        }
        let code = child.wait().unwrap().code();
        assert!(matches!(code, None | Some(0..=2)), "`{line}` panicked");
        code == Some(0)
    }

    /// Does one thing, and says what.
    fn step(&mut self) -> &'static str {
        let steps = [
            "write",
            "write",
            "tidy",
            "pin",
            "import",
            "patch edit lib",
            "patch edit lib",
            "patch save lib",
            "patch save lib",
            "patch close lib",
            "patch rebase lib",
            "patch rebase lib",
            "patch rebase lib --continue",
            "patch rebase lib --continue",
            "patch rebase lib --abort",
        ];
        let step = self.random.choice(steps).unwrap();
        match step {
            "write" | "tidy" if !self.tree.exists() => {}
            "write" => self.write_in_tree(),
            "tidy" if read(self.tree.join("shared")).contains("<<<<<<<") => {}
            "tidy" => self.tidy(),
            "pin" if self.tree.exists() => {}
            "pin" => {
                self.version += 1;
                let text = format!("version {}\n", self.version);
                let url = self.toy.host_file(&tarball(&files(&[("shared", &text)])));
                self.quarry(&format!("pin lib --version {} --url {url}", self.version));
            }
            "import" => {
                let word = self.word();
                let patch = format!("--- /dev/null\n+++ b/{word}\n@@ -0,0 +1 @@\n+{word}\n");
                write(&self.toy.folder.join("new.patch"), patch);
                if !self.quarry("patch import lib ../new.patch") {
                    // It is still the user's own file. The name is not used again.
                    *self.words.last_mut().unwrap() = String::new();
                }
            }
            line => drop(self.quarry(line)),
        }
        step
    }

    /// The patches that the series names, and all that the tree's files and references hold.
    fn all_that_is_kept(&self) -> String {
        let list = self.toy.run("patch list --json").ok().json();
        let mut text: String = machine::column(&list["patches"], "file")
            .iter()
            .map(read)
            .collect();
        if self.tree.exists() {
            let references = self.try_git("for-each-ref --format=%(objectname)");
            let references = references.split_whitespace().collect::<Vec<_>>().join(" ");
            text += &self.try_git("grep --no-index -h word");
            text += &self.try_git(&format!("grep -h word {references} --"));
            text += &self.try_git("log --all --reflog -p -m");
        }
        text
    }
}

#[test]
fn after_each_command_all_that_the_user_wrote_is_in_the_queue_or_in_the_tree() {
    let seeds = std::env::var("QUARRY_TEST_SEEDS").map_or(2, |count| count.parse().unwrap());
    let mut saved = 0;
    for seed in 0..seeds * 2 {
        let mut user = User::new(seed);
        let mut history = Vec::new();
        for _ in 0..STEPS {
            history.push(user.step());
            let kept = user.all_that_is_kept();
            for word in &user.words {
                assert!(
                    kept.contains(word),
                    "seed {seed} lost {word} after {history:?}"
                );
            }
        }
        saved += read(user.toy.root.join("patches/lib/series"))
            .matches("work")
            .count();
    }
    assert!(saved > 0, "no run ever saved a commit");
}
