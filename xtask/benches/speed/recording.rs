//! The jobs of a cold build, with their times and order, from what it left in the cache.

use crate::baseline::{dependencies, newest_folder};
use crate::{compiles_in, measure};
use anyhow::Result;
use fs_err as fs;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::process::Command;

/// Work for one core.
pub struct Job {
    pub component: String,
    pub name: String,
    pub seconds: f64,
    /// The places of the jobs that must end first.
    pub after: Vec<usize>,
}

/// Collects the jobs of one build.
pub struct Recording<'a> {
    cache: &'a Path,
    /// The baseline's folder, if the build is that one's.
    baseline: Option<&'a Path>,
    jobs: Vec<Job>,
    /// The last job of each component.
    ends: HashMap<String, usize>,
    component: String,
}

impl<'a> Recording<'a> {
    /// The jobs of `components`, which are in dependency order.
    pub fn read(
        cache: &'a Path,
        baseline: Option<&'a Path>,
        components: &[String],
    ) -> Result<Vec<Job>> {
        let mut recording = Self {
            cache,
            baseline,
            jobs: Vec::new(),
            ends: HashMap::new(),
            component: String::new(),
        };
        for name in components {
            recording.component.clone_from(name);
            let end = recording.add_component(name)?;
            recording.ends.insert(name.clone(), end);
        }
        Ok(recording.jobs)
    }

    fn add(&mut self, name: &str, seconds: f64, after: Vec<usize>) -> usize {
        self.jobs.push(Job {
            component: self.component.clone(),
            name: name.to_owned(),
            seconds,
            after,
        });
        self.jobs.len() - 1
    }

    fn add_component(&mut self, name: &str) -> Result<usize> {
        let needed = dependencies(self.cache, name)?;
        let needed = needed.iter().filter_map(|name| self.ends.get(name));
        let mut last = self.add("start", 0.0, needed.copied().collect());

        let log = match self.baseline {
            Some(folder) if !folder.join(name).exists() => return Ok(last),
            Some(folder) => folder.join(name).join("log"),
            None => self.cache.join(format!("logs-v1/{name}.log")),
        };
        let log = fs::read_to_string(log)?;
        let commands: Vec<&str> = log.split("\n$ ").skip(1).collect();
        if commands.is_empty() {
            let durations = fs::read(self.cache.join("notes-v1/durations.json"))?;
            let durations: HashMap<String, f64> = serde_json::from_slice(&durations)?;
            let milliseconds = durations.get(name).copied().unwrap_or_default();
            return Ok(self.add("copy", milliseconds / 1000.0, vec![last]));
        }

        let mut has_compiled = false;
        for command in commands {
            let program = command.split([' ', '\n']).next().unwrap_or_default();
            let program = program.rsplit('/').next().unwrap_or_default();
            let first = self.jobs.len();
            if program == "ninja" && !has_compiled {
                has_compiled = true;
                last = self.add_ninja(command, last)?;
            } else {
                last = self.add_command(program, command, last);
            }
            share_out(cpu_seconds(command), &mut self.jobs[first..]);
        }
        Ok(last)
    }

    /// A command whose compiles are taken to be independent, and the rest of it to be serial.
    fn add_command(&mut self, program: &str, log: &str, start: usize) -> usize {
        let mut rest = cpu_seconds(log);
        let mut after = vec![start];
        for (name, seconds) in compiles_in(log) {
            after.push(self.add(name, seconds, vec![start]));
            rest -= seconds;
        }
        self.add(program, rest.max(0.0), after)
    }

    /// Ninja's own graph, with the times in its log.
    fn add_ninja(&mut self, log: &str, start: usize) -> Result<usize> {
        let build = match self.baseline {
            Some(folder) => folder.join(&self.component).join("build"),
            None => newest_folder(self.cache, "work-v1", &self.component)?.join("build"),
        };
        // A project with nothing to compile gets no log.
        let Ok(times) = fs::read_to_string(build.join(".ninja_log")) else {
            return Ok(start);
        };
        let times = ninja_times(&times);
        let mut ninja = Command::new("ninja");
        let dot = measure::run(ninja.args(["-t", "graph"]).current_dir(&build))?.stdout;
        let graph = Graph::parse(&dot);

        let mut places = HashMap::new();
        for (id, node) in &graph.0 {
            // A command with several inputs or outputs has a node of its own, which takes its time.
            let is_by_command = node.inputs.iter().any(|input| graph.0[input].is_command);
            let output = node.first_output.map_or(node, |output| &graph.0[output]);
            let name = if is_by_command { "" } else { output.label };
            let seconds = times.get(name).copied().unwrap_or_default();
            places.insert(id, self.add(name, seconds, vec![start]));
        }
        for (id, node) in &graph.0 {
            let inputs = node.inputs.iter().map(|input| places[input]);
            self.jobs[places[id]].after.extend(inputs);
            self.split_hip(places[id], log);
        }
        Ok(self.add("end", 0.0, places.into_values().collect()))
    }

    /// Puts the compilers that the log lists for the job at `place` before it.
    fn split_hip(&mut self, place: usize, log: &str) {
        let start = format!("{} for ", self.jobs[place].name);
        let parts: Vec<_> = compiles_in(log)
            .filter(|(name, _)| name.starts_with(&start))
            .collect();
        if parts.is_empty() {
            return;
        }

        // Ninja's time is too short where the parts overlapped.
        let sum: f64 = parts.iter().map(|(_, seconds)| seconds).sum();
        self.jobs[place].seconds = (self.jobs[place].seconds - sum).max(0.0);
        let before = self.jobs[place].after.clone();
        for (name, seconds) in parts {
            let part = self.add(name, seconds, before.clone());
            self.jobs[place].after.push(part);
        }
    }
}

/// The CPU time that a command's log gives, whole or as its user and system parts.
fn cpu_seconds(log: &str) -> f64 {
    let took = log.lines().find_map(|line| line.strip_prefix("# took "));
    let words = took.unwrap_or_default().split(' ');
    words.map_while(|word| word.parse::<f64>().ok()).sum()
}

/// Scales the jobs' times to add up to `cpu_seconds`. They are by the clock, and so too long where
/// more jobs ran than there are cores.
fn share_out(cpu_seconds: f64, jobs: &mut [Job]) {
    let sum: f64 = jobs.iter().map(|job| job.seconds).sum();
    for job in jobs.iter_mut().filter(|job| job.seconds > 0.0) {
        job.seconds *= cpu_seconds / sum;
    }
}

/// The seconds of each output. A line is `START END MTIME OUTPUT HASH`, in milliseconds.
fn ninja_times(log: &str) -> HashMap<String, f64> {
    let read = |line: &str| {
        let [start, end, _, output, _] = line.split('\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        let milliseconds = end.parse::<f64>().ok()? - start.parse::<f64>().ok()?;
        Some((output.to_owned(), milliseconds / 1000.0))
    };
    log.lines().filter_map(read).collect()
}

/// What `ninja -t graph` prints, by the nodes' IDs.
#[derive(Default)]
struct Graph<'a>(BTreeMap<&'a str, Node<'a>>);

#[derive(Default)]
struct Node<'a> {
    label: &'a str,
    is_command: bool,
    inputs: Vec<&'a str>,
    /// Set for a command.
    first_output: Option<&'a str>,
}

impl<'a> Graph<'a> {
    fn parse(dot: &'a str) -> Self {
        let mut graph = Self::default();
        for line in dot.lines() {
            match line.split('"').collect::<Vec<_>>()[..] {
                ["", id, " [label=", label, rest] => {
                    let node = graph.0.entry(id).or_default();
                    node.label = label;
                    node.is_command = rest.contains("ellipse");
                }
                ["", from, " -> ", to, ..] => {
                    graph.0.entry(to).or_default().inputs.push(from);
                    let from = graph.0.entry(from).or_default();
                    if from.is_command {
                        from.first_output.get_or_insert(to);
                    }
                }
                _ => {}
            }
        }
        graph
    }
}
