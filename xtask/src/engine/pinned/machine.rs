//! Whether this machine can run the pinned toolchain, and the SDK that it builds.

use crate::base::error::Problem;
use crate::sys::process::Process;
use crate::sys::programs;

/// The oldest glibc that the packages are chosen for.
pub const GLIBC: &str = "2.28";

/// Refuses a machine that is not x86-64 with glibc.
pub fn check() -> Result<(), Problem> {
    let ask = |program: &str, question: &str| {
        let answer = Process::new(programs::find(program)?)
            .arg(question)
            .read()
            .ok()?;
        Some(answer.trim().to_owned())
    };
    let unsupported = |what: String| {
        Problem::new(format!(
            "the pinned toolchain needs x86-64 Linux with glibc {GLIBC} or later, and {what}"
        ))
    };

    let processor = ask("uname", "-m").unwrap_or_else(|| std::env::consts::ARCH.to_owned());
    if processor != "x86_64" {
        return Err(
            unsupported(format!("this machine is {processor}")).help("build on an x86-64 machine")
        );
    }

    let in_a_container = "build in a container of a current Debian, Ubuntu, Fedora or Arch";
    // Only glibc's getconf knows this variable.
    let Some(libc) = ask("getconf", "GNU_LIBC_VERSION") else {
        return Err(
            unsupported("this machine has another C library, such as musl".to_owned())
                .help(in_a_container),
        );
    };
    if programs::version_in(&libc) < programs::version_in(GLIBC) {
        return Err(unsupported(format!("this machine has {libc}")).help(in_a_container));
    }
    Ok(())
}
