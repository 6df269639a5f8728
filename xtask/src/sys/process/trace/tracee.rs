//! What can be learnt about a process that is stopped for its tracer.

use super::calls::{self, Action, Call, Use};
use nix::libc;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use std::ffi::OsStr;
use std::io::IoSliceMut;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const PTRACE_GET_SYSCALL_INFO: libc::c_long = 0x420e;
const PAGE_BYTES: usize = 4096;
/// Enough for nearly any path.
const PIECE_BYTES: usize = 256;

/// The kernel's `ptrace_syscall_info`, as it is at a seccomp stop.
#[repr(C)]
#[derive(Default)]
pub(super) struct SystemCall {
    _operation: u32,
    pub architecture: u32,
    pub address: u64,
    _stack: u64,
    pub number: u64,
    arguments: [u64; 6],
    _data: u64,
}

/// A traced process, for as long as it is stopped.
#[derive(Clone, Copy)]
pub struct Tracee(pub(super) Pid);

impl Tracee {
    fn in_proc(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }

    /// The real path of the program that it runs.
    pub fn program(self) -> PathBuf {
        self.in_proc("exe").read_link().unwrap_or_default()
    }

    /// Its arguments, each ended by a zero byte.
    pub fn command_line(self) -> Vec<u8> {
        std::fs::read(self.in_proc("cmdline")).unwrap_or_default()
    }

    /// The files in its memory, with their addresses.
    pub(super) fn mapped_files(self) -> Vec<(std::ops::Range<u64>, PathBuf)> {
        let maps = std::fs::read(self.in_proc("maps")).unwrap_or_default();
        let parse = |line: &[u8]| {
            let (fields, path) = line.split_at(memchr::memchr(b'/', line)?);
            let addresses = str::from_utf8(fields).ok()?.split(' ').next()?;
            let (start, end) = addresses.split_once('-')?;
            let range = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
            Some((range, PathBuf::from(OsStr::from_bytes(path))))
        };
        maps.split(|byte| *byte == b'\n')
            .filter_map(parse)
            .collect()
    }

    /// The call that it is about to make. Linux tells from 5.3 on.
    pub(super) fn system_call(self) -> nix::Result<SystemCall> {
        let mut call = SystemCall::default();
        // SAFETY: the kernel writes at most the stated number of bytes, and any are valid here.
        let result = unsafe {
            libc::syscall(
                libc::SYS_ptrace,
                PTRACE_GET_SYSCALL_INFO,
                libc::c_long::from(self.0.as_raw()),
                size_of::<SystemCall>(),
                &raw mut call,
            )
        };
        nix::errno::Errno::result(result).map(|_| call)
    }

    /// The absolute path in one of the call's arguments, and what is done with it.
    ///
    /// `None` if the argument names no file, so that the call is about a descriptor or will fail.
    pub(super) fn path_in(
        self,
        made: &SystemCall,
        call: &Call,
    ) -> nix::Result<Option<(PathBuf, Use)>> {
        if made.arguments[call.path] == 0 {
            return Ok(None);
        }
        let name = self.read_text(made.arguments[call.path] as usize)?;
        if name.is_empty() {
            return Ok(None);
        }

        let mut path = PathBuf::from(OsStr::from_bytes(&name));
        if path.is_relative() {
            let start = match call.folder.map(|index| made.arguments[index] as i32) {
                None | Some(libc::AT_FDCWD) => self.in_proc("cwd"),
                Some(descriptor) => self.in_proc(&format!("fd/{descriptor}")),
            };
            let Ok(folder) = start.read_link() else {
                return Ok(None);
            };
            path = Path::new(&folder).join(path);
        }

        let kind = match call.action {
            Action::Always(kind) => kind,
            Action::Open(index) => calls::use_of_open(made.arguments[index] as i32),
            Action::OpenHow(index) => {
                let mut flags = [0; 4];
                self.read(made.arguments[index] as usize, &mut flags)?;
                calls::use_of_open(i32::from_le_bytes(flags))
            }
        };
        Ok(Some((path, kind)))
    }

    fn read(self, base: usize, into: &mut [u8]) -> nix::Result<usize> {
        let len = into.len();
        let from = [RemoteIoVec { base, len }];
        process_vm_readv(self.0, &mut [IoSliceMut::new(into)], &from)
    }

    /// The C string at `address`. No read crosses into the next page, which may not exist.
    fn read_text(self, address: usize) -> nix::Result<Vec<u8>> {
        let mut text = Vec::new();
        let mut buffer = [0; PIECE_BYTES];
        while text.len() < libc::PATH_MAX as usize {
            let next = address.saturating_add(text.len());
            let piece = &mut buffer[..PIECE_BYTES.min(PAGE_BYTES - next % PAGE_BYTES)];
            self.read(next, piece)?;
            if let Some(end) = memchr::memchr(0, piece) {
                text.extend_from_slice(&piece[..end]);
                break;
            }
            text.extend_from_slice(piece);
        }
        Ok(text)
    }
}
