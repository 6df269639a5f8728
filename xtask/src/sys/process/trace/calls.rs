//! The system calls of x86-64 Linux that name a file, and a seccomp filter that stops at them.

use nix::libc::{self, sock_filter};
use serde::{Deserialize, Serialize};

/// `AUDIT_ARCH_X86_64`.
pub const ARCHITECTURE: u32 = 0xc000_003e;
/// Numbers from here on belong to the x32 ABI.
const FIRST_X32_CALL: u32 = 0x4000_0000;
/// Its requests name files with no system call. Programs cope without it, as they must in Docker.
const IO_URING_SETUP: u32 = 425;
const NEWFSTATAT: u32 = 262;
/// `pivot_root`, `chroot` and `open_by_handle_at`. After these a path says nothing about a file.
const OPAQUE: [u32; 3] = [155, 161, 304];

/// What a program does with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Use {
    /// Asks whether it exists, or what it is.
    Look,
    Read,
    Run,
    /// Makes, replaces or removes it.
    Write,
    /// Changes it in a way that keeps some of what was there.
    Update,
}

/// How to tell what a call does with its path.
#[derive(Clone, Copy)]
pub enum Action {
    Always(Use),
    /// By the flags of `open`, which are this argument.
    Open(usize),
    /// By the flags at the start of the `open_how` that this argument points to.
    OpenHow(usize),
}

/// One path of one system call.
pub struct Call {
    pub number: u32,
    /// The argument with the descriptor of the folder that a relative path starts from.
    pub folder: Option<usize>,
    pub path: usize,
    pub action: Action,
}

const fn plain(number: u32, path: usize, action: Action) -> Call {
    Call {
        number,
        folder: None,
        path,
        action,
    }
}

/// A call like `openat`, whose path follows a folder's descriptor.
const fn at(number: u32, folder: usize, action: Action) -> Call {
    Call {
        number,
        folder: Some(folder),
        path: folder + 1,
        action,
    }
}

const LOOK: Action = Action::Always(Use::Look);
const READ: Action = Action::Always(Use::Read);
const RUN: Action = Action::Always(Use::Run);
const WRITE: Action = Action::Always(Use::Write);
const UPDATE: Action = Action::Always(Use::Update);

/// A call with two paths has two rows.
///
/// `readlink` and `lstat` are left out. `realpath` makes one for each folder of each header, which is
/// most of a compiler's calls, and the file that they lead to is seen when it is opened.
pub const CALLS: [Call; 35] = [
    plain(2, 0, Action::Open(1)),   // open
    at(257, 0, Action::Open(2)),    // openat
    at(437, 0, Action::OpenHow(2)), // openat2
    plain(85, 0, WRITE),            // creat
    plain(59, 0, RUN),              // execve
    at(322, 0, RUN),                // execveat
    plain(4, 0, LOOK),              // stat
    at(NEWFSTATAT, 0, LOOK),
    at(332, 0, LOOK),    // statx
    plain(21, 0, LOOK),  // access
    at(269, 0, LOOK),    // faccessat
    at(439, 0, LOOK),    // faccessat2
    plain(80, 0, LOOK),  // chdir
    plain(82, 0, WRITE), // rename
    plain(82, 1, WRITE),
    at(264, 0, WRITE), // renameat
    at(264, 2, WRITE),
    at(316, 0, WRITE), // renameat2
    at(316, 2, WRITE),
    plain(86, 0, READ), // link
    plain(86, 1, WRITE),
    at(265, 0, READ), // linkat
    at(265, 2, WRITE),
    plain(88, 1, WRITE),  // symlink
    at(266, 1, WRITE),    // symlinkat
    plain(87, 0, WRITE),  // unlink
    at(263, 0, WRITE),    // unlinkat
    plain(83, 0, WRITE),  // mkdir
    at(258, 0, WRITE),    // mkdirat
    plain(84, 0, WRITE),  // rmdir
    plain(76, 0, UPDATE), // truncate
    plain(90, 0, UPDATE), // chmod
    at(268, 0, UPDATE),   // fchmodat
    at(452, 0, UPDATE),   // fchmodat2
    at(280, 0, UPDATE),   // utimensat
];

/// What `open` does with these flags.
pub fn use_of_open(flags: i32) -> Use {
    if flags & libc::O_PATH != 0 || flags & libc::O_TMPFILE == libc::O_TMPFILE {
        Use::Look
    } else if flags & (libc::O_TRUNC | libc::O_EXCL) != 0 {
        Use::Write
    } else if flags & (libc::O_ACCMODE | libc::O_CREAT) != 0 {
        Use::Update
    } else {
        Use::Read
    }
}

/// A filter that hands the calls above to the tracer, and with them any that it cannot follow.
pub fn filter(with_looks: bool) -> Vec<sock_filter> {
    let instruction = |code: u32, k: u32, jt: u8, jf: u8| sock_filter {
        code: code as u16,
        jt,
        jf,
        k,
    };
    let load = |offset| instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    let next_if = |test, value| instruction(libc::BPF_JMP | test | libc::BPF_K, value, 0, 1);
    let answer = |verdict| instruction(libc::BPF_RET | libc::BPF_K, verdict, 0, 0);
    let trace = answer(libc::SECCOMP_RET_TRACE);

    // In `seccomp_data` the call's number is at offset 0, and the architecture at 4.
    let mut program = vec![
        load(4),
        instruction(libc::BPF_JMP | libc::BPF_JEQ, ARCHITECTURE, 1, 0),
        trace,
        load(0),
        next_if(libc::BPF_JGE, FIRST_X32_CALL),
        trace,
        next_if(libc::BPF_JEQ, IO_URING_SETUP),
        answer(libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        // glibc's `fstat` is this call with a descriptor and an empty path. Its flags are the fourth
        // argument, at offset 40.
        instruction(libc::BPF_JMP | libc::BPF_JEQ, NEWFSTATAT, 0, 4),
        load(40),
        next_if(libc::BPF_JSET, libc::AT_EMPTY_PATH as u32),
        answer(libc::SECCOMP_RET_ALLOW),
        load(0),
    ];
    for call in &CALLS {
        if with_looks || !matches!(call.action, Action::Always(Use::Look)) {
            program.extend([next_if(libc::BPF_JEQ, call.number), trace]);
        }
    }
    for number in OPAQUE {
        program.extend([next_if(libc::BPF_JEQ, number), trace]);
    }
    program.push(answer(libc::SECCOMP_RET_ALLOW));
    program
}
