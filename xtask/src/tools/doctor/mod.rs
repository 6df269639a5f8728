//! Checks of a machine: whether it can build an SDK, and whether programs can reach its GPUs.

pub mod access;
pub mod building;
pub mod gpus;
pub mod shadows;

use serde::Serialize;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Ok,
    /// Worth knowing, but an SDK can be built.
    Warning,
    /// A build, or a program on the GPU, will fail.
    Problem,
}

#[derive(Serialize)]
pub struct Finding {
    pub topic: &'static str,
    pub status: Status,
    pub message: String,
    pub fix: Option<String>,
}

impl Finding {
    pub fn ok(topic: &'static str, message: impl Into<String>) -> Self {
        Self {
            topic,
            status: Status::Ok,
            message: message.into(),
            fix: None,
        }
    }

    pub fn warning(
        topic: &'static str,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            status: Status::Warning,
            fix: Some(fix.into()),
            ..Self::ok(topic, message)
        }
    }

    pub fn problem(
        topic: &'static str,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            status: Status::Problem,
            ..Self::warning(topic, message, fix)
        }
    }

    /// A problem with the error's own advice as its fix, or else with `fix`.
    pub fn of_error(topic: &'static str, error: impl Into<anyhow::Error>, fix: &str) -> Self {
        let text = crate::base::error::describe(&error.into());
        let (message, fix) = text.split_once("\nhelp: ").unwrap_or((&text, fix));
        Self::problem(topic, message, fix)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = match self.status {
            Status::Ok => "ok",
            Status::Warning => "warning",
            Status::Problem => "PROBLEM",
        };
        let fix = self
            .fix
            .as_ref()
            .map_or(String::new(), |fix| format!("\nfix: {fix}"));
        let text = format!("{}{fix}", self.message).replace('\n', &format!("\n{:20}", ""));
        write!(f, "{status:9}{:11}{text}", self.topic)
    }
}
