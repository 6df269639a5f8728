//! Makes signals for the launcher reach the program.

use std::ffi::{c_int, c_ulong};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

const SIGHUP: c_int = 1;
const SIGINT: c_int = 2;
const SIGQUIT: c_int = 3;
const SIGKILL: c_ulong = 9;
const SIGTERM: c_int = 15;
const SIG_IGN: usize = 1;
const PR_SET_PDEATHSIG: c_int = 1;

unsafe extern "C" {
    safe fn kill(process: c_int, signal: c_int) -> c_int;
    fn prctl(option: c_int, ...) -> c_int;
    fn signal(signal: c_int, handler: usize) -> usize;
}

/// The program's process, or before it has one, the negative of a signal that is waiting for it.
static PROGRAM: AtomicI32 = AtomicI32::new(0);

extern "C" fn forward(signal: c_int) {
    // A terminal sends the other two to the program as well.
    if (signal == SIGTERM || signal == SIGHUP)
        && let Err(process @ 1..) = PROGRAM.compare_exchange(0, -signal, SeqCst, SeqCst)
    {
        kill(process, signal);
    }
}

pub fn run_and_forward(program: &mut Command) -> io::Result<ExitStatus> {
    // SAFETY: `prctl` is a plain system call, which may be made between fork and exec.
    unsafe {
        program.pre_exec(|| {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            Ok(())
        })
    };
    for number in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        // SAFETY: the handler only uses an atomic and calls `kill`, which a handler may do.
        unsafe {
            if signal(number, forward as extern "C" fn(c_int) as usize) == SIG_IGN {
                signal(number, SIG_IGN);
            }
        }
    }

    let mut child = program.spawn()?;
    let waiting = -PROGRAM.swap(child.id() as i32, SeqCst);
    if waiting > 0 {
        kill(child.id() as i32, waiting);
    }
    child.wait()
}
