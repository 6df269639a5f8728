//! Runs a command and reports each file that it, or any program that it starts, touches.
//!
//! The kernel does the watching, through ptrace and a seccomp filter. So a static program, or one
//! that clears its environment, is seen like any other.

mod calls;
mod tracee;

pub use calls::Use;
pub use tracee::Tracee;

use super::Process;
use crate::base::paths;
use anyhow::Result;
use nix::errno::Errno;
use nix::libc;
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{Signal, kill, raise};
use nix::unistd::{ForkResult, Pid};
use std::collections::HashSet;
use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{ExitStatus, Stdio};

/// One use of one path. It is reported before it happens, and may then fail.
pub struct Access<'a> {
    /// Absolute, but otherwise as the program spelt it.
    pub path: &'a Path,
    pub kind: Use,
    pub process: Tracee,
    /// Whether that is the command's own process, not one that it started.
    pub is_first_process: bool,
    address: u64,
}

impl Access<'_> {
    /// Whether the dynamic loader does this, to run the file's code.
    pub fn is_by_loader(&self) -> bool {
        let files = self.process.mapped_files();
        let caller = files.iter().find(|(at, _)| at.contains(&self.address));
        caller.is_none_or(|(_, file)| paths::file_name(file).starts_with("ld-"))
    }
}

/// How a command is traced.
pub struct Tracer {
    /// Also report `Use::Look`, which is most of what a build does.
    pub with_looks: bool,
    /// Files for the command's stdout and stderr, in place of ours.
    pub output: Option<[File; 2]>,
    /// The process group for it to join.
    pub group: Option<Pid>,
}

/// How a traced command ended.
pub struct Traced {
    pub status: ExitStatus,
    /// False if an access may have gone unreported, as where the machine allows no tracing.
    pub is_complete: bool,
}

impl Tracer {
    /// Runs `process` to its end. Several threads can do this at once.
    pub fn run(self, process: &Process, on_access: &mut dyn FnMut(&Access)) -> Result<Traced> {
        let first = self.start(process)?;
        let mut session = Session {
            first,
            alive: HashSet::new(),
            has_seen_call: false,
            has_missed_call: false,
            on_access,
        };
        let status = session.follow()?;
        Ok(Traced {
            status,
            is_complete: session.has_seen_call && !session.has_missed_call,
        })
    }

    /// `Command::spawn` would wait for the child's exec, which in turn waits for its tracer.
    fn start(self, process: &Process) -> Result<Pid> {
        let mut command = process.command(Signal::SIGKILL);
        command.stdin(Stdio::null());
        if let Some([stdout, stderr]) = self.output {
            command.stdout(stdout).stderr(stderr);
        }
        if let Some(group) = self.group {
            command.process_group(group.as_raw());
        }
        let filter = calls::filter(self.with_looks);
        let prepare = move || {
            run_as_batch();
            // The command runs even if this fails, and its trace is then incomplete.
            submit_to_tracing(&filter).ok();
            Ok(())
        };
        // SAFETY: it makes only plain system calls.
        unsafe { command.pre_exec(prepare) };

        let failure = format!("error: {}", process.cannot_start());
        // SAFETY: the child takes no lock but the allocator's, which libc makes ready for a fork,
        // and a read lock on the environment, which Quarry never changes.
        match unsafe { nix::unistd::fork() }? {
            ForkResult::Parent { child } => Ok(child),
            ForkResult::Child => {
                let message = format!("{failure}: {}\n", command.exec());
                nix::unistd::write(std::io::stderr(), message.as_bytes()).ok();
                // SAFETY: it ends the child without running any of the parent's clean-up.
                unsafe { libc::_exit(127) }
            }
        }
    }
}

/// Keeps this process, and all that it starts, from pushing another off its core on waking. When
/// all cores are busy, that halves the cost of a stop.
fn run_as_batch() {
    // SAFETY: any bytes are a valid `sched_param`, and the kernel only reads it.
    unsafe {
        // The user may have chosen a policy that gives way even more.
        if libc::sched_getscheduler(0) == libc::SCHED_OTHER {
            libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed());
        }
    }
}

/// Makes the parent thread this process's tracer, and installs `filter`.
fn submit_to_tracing(filter: &[libc::sock_filter]) -> nix::Result<()> {
    if !cfg!(target_arch = "x86_64") {
        return Err(Errno::ENOSYS);
    }
    ptrace::traceme()?;
    // Until the tracer has set its options, a filtered call would fail.
    raise(Signal::SIGSTOP)?;
    nix::sys::prctl::set_no_new_privs()?;

    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_ptr().cast_mut(),
    };
    // SAFETY: the kernel only copies the filter. The flag keeps kernels before 5.16 from slowing
    // the process down as if it ran untrusted code.
    let result = unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::c_ulong::from(libc::SECCOMP_SET_MODE_FILTER),
            libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW,
            &raw const program,
        )
    };
    Errno::result(result).map(drop)
}

/// The tracing of one command.
struct Session<'a> {
    first: Pid,
    alive: HashSet<Pid>,
    has_seen_call: bool,
    has_missed_call: bool,
    on_access: &'a mut dyn FnMut(&Access),
}

impl Session<'_> {
    /// Handles stops until the command has ended, and then kills what it left running.
    fn follow(&mut self) -> Result<ExitStatus> {
        let mut ending = None;
        while let Some((pid, status)) = wait()? {
            if !libc::WIFSTOPPED(status) {
                self.alive.remove(&pid);
                if pid == self.first {
                    ending = Some(ExitStatus::from_raw(status));
                    for left in &self.alive {
                        kill(*left, Signal::SIGKILL).ok();
                    }
                }
            } else if ending.is_some() {
                kill(pid, Signal::SIGKILL).ok();
            } else {
                let signal = self.handle_stop(pid, status);
                let no_address = std::ptr::null_mut::<libc::c_void>();
                // nix's `cont` cannot pass a real-time signal on.
                // SAFETY: this request touches no memory. It fails only if the process was killed.
                unsafe { libc::ptrace(libc::PTRACE_CONT, pid.as_raw(), no_address, signal) };
            }
        }
        ending.ok_or_else(|| anyhow::anyhow!("a traced command ended unseen"))
    }

    /// Returns the signal that the process is to get, or 0.
    fn handle_stop(&mut self, pid: Pid, status: i32) -> libc::c_long {
        if self.alive.insert(pid) && pid == self.first {
            let options = Options::PTRACE_O_TRACESECCOMP
                | Options::PTRACE_O_TRACEFORK
                | Options::PTRACE_O_TRACEVFORK
                | Options::PTRACE_O_TRACECLONE
                | Options::PTRACE_O_TRACEEXEC
                | Options::PTRACE_O_EXITKILL;
            self.has_missed_call |= ptrace::setoptions(pid, options).is_err();
        }

        let process = Tracee(pid);
        match (status >> 16, libc::WSTOPSIG(status)) {
            (libc::PTRACE_EVENT_SECCOMP, _) => match self.report_call(process) {
                // A process that was killed, or that passes a bad pointer, gets at no file.
                Ok(()) | Err(Errno::ESRCH | Errno::EFAULT) => {}
                Err(_) => self.has_missed_call = true,
            },
            (libc::PTRACE_EVENT_EXEC, _) => self.report_exec(process),
            // Each new process begins with SIGSTOP. To stop a traced one, stop its tracer.
            (0, signal) if signal != libc::SIGSTOP => return signal.into(),
            _ => {}
        }
        0
    }

    fn report_call(&mut self, process: Tracee) -> nix::Result<()> {
        let made = process.system_call()?;
        let mut is_known = false;
        for call in &calls::CALLS {
            if made.number == u64::from(call.number) && made.architecture == calls::ARCHITECTURE {
                is_known = true;
                if let Some((path, kind)) = process.path_in(&made, call)? {
                    self.report(process, &path, kind, made.address);
                }
            }
        }
        self.has_seen_call = true;
        self.has_missed_call |= !is_known;
        Ok(())
    }

    /// The kernel opens a script's interpreter, and the dynamic loader, by itself.
    fn report_exec(&mut self, process: Tracee) {
        // A thread that calls exec takes its leader's id, and its own ends without a report.
        if let Ok(former) = ptrace::getevent(process.0)
            && former != libc::c_long::from(process.0.as_raw())
        {
            self.alive.remove(&Pid::from_raw(former as i32));
        }

        let mut files: Vec<_> = process.mapped_files();
        files.dedup_by(|one, other| one.1 == other.1);
        for (_, path) in files {
            self.report(process, &path, Use::Run, 0);
        }
    }

    fn report(&mut self, process: Tracee, path: &Path, kind: Use, address: u64) {
        (self.on_access)(&Access {
            path,
            kind,
            process,
            is_first_process: process.0 == self.first,
            address,
        });
    }
}

/// The next stop or end among this thread's children and tracees. `None` once there are none.
fn wait() -> nix::Result<Option<(Pid, i32)>> {
    loop {
        let mut status = 0;
        // SAFETY: `status` is a valid place for the kernel to write to.
        let result = unsafe { libc::waitpid(-1, &mut status, libc::__WALL | libc::__WNOTHREAD) };
        match Errno::result(result) {
            Ok(pid) => return Ok(Some((Pid::from_raw(pid), status))),
            Err(Errno::ECHILD) => return Ok(None),
            Err(Errno::EINTR) => {}
            Err(error) => return Err(error),
        }
    }
}
