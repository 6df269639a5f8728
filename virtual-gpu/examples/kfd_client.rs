//! Makes a queue through KFD's ioctls and sends one packet through it. The tests run this.
//!
//! Its argument says how to size the queue's save area, or names a mistake to make.

use std::ffi::{c_int, c_ulong};
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

const NODE: &str = "/sys/devices/virtual/kfd/kfd/topology/nodes/1";

struct Kfd {
    file: File,
    gpu: u64,
}

impl Kfd {
    fn call(&self, number: c_ulong, words: &mut [u64]) {
        unsafe extern "C" {
            fn ioctl(file: c_int, request: c_ulong, ...) -> c_int;
        }
        let request = 3 << 30 | (size_of_val(words) as c_ulong) << 16 | 0x4b00 | number;
        // SAFETY: the request has the size of `words`, which point only to memory that is leaked.
        let result = unsafe { ioctl(self.file.as_raw_fd(), request, words.as_mut_ptr()) };
        assert_eq!(result, 0, "{}", std::io::Error::last_os_error());
    }

    /// Maps zeroed memory for the GPU, at the address that it has here.
    fn buffer(&self, size: u64) -> &'static [AtomicU64] {
        const WRITABLE_USER_POINTER: u64 = 1 << 31 | 1 << 2;
        let room = Vec::from_iter((0..size / 8 + 512).map(|_| AtomicU64::new(0))).leak();
        let words = &room[room.as_ptr().align_offset(4096)..][..size as usize / 8];
        let mut allocation = [
            address(words),
            size,
            0,
            address(words),
            self.gpu | WRITABLE_USER_POINTER << 32,
        ];
        self.call(0x16, &mut allocation);
        self.call(0x18, &mut [allocation[2], &raw const self.gpu as u64, 1]);
        words
    }
}

fn address(words: &[AtomicU64]) -> u64 {
    words.as_ptr() as u64
}

fn main() {
    // One of its mistakes is no thing to try on a real driver.
    assert!(
        std::env::var_os("VIRTUAL_GPU_FOLDER").is_some(),
        "run this under virtual-gpu"
    );
    let task = std::env::args().nth(1).unwrap_or_default();
    let read = |name: &str| fs::read_to_string(format!("{NODE}/{name}")).unwrap();
    let kfd = Kfd {
        file: File::open("/dev/kfd").unwrap(),
        gpu: read("gpu_id").trim().parse().unwrap(),
    };
    if task == "unknown ioctl" {
        kfd.call(0x26, &mut [0; 4]);
    }

    let properties = read("properties");
    let property = |name: &str| {
        let value = properties.lines().find_map(|line| line.strip_prefix(name));
        value.map(|value| value.trim().parse::<u64>().unwrap())
    };
    let units = property("simd_count").unwrap() / 2;
    let control_stack = (units * 32 * 12 + 48).next_multiple_of(4096);
    let reckoned = |registers: u64| control_stack + units * (registers + 0x15000);
    let save_size = match task.as_str() {
        "0x40000" => reckoned(0x40000),
        "as stated" => property("cwsr_size").unwrap_or(reckoned(0x40000)),
        _ => reckoned(0x60000),
    };

    let (ring, indices, signal) = (kfd.buffer(4096), kfd.buffer(4096), kfd.buffer(4096));
    let ring_size = if task == "short ring" { 8192 } else { 4096 };
    let save_area = kfd.buffer(save_size + (units * 32 * 32).next_multiple_of(4096));
    let aql_at_full_rate = 2 | 100 << 32;
    #[rustfmt::skip]
    kfd.call(0x02, &mut [
        address(ring), address(indices), address(&indices[1..]), 0, ring_size | kfd.gpu << 32,
        aql_at_full_rate, 7, 0, 0, address(save_area), save_size | control_stack << 32,
    ]);

    signal[1].store(1, SeqCst);
    ring[7].store(
        if task == "stray signal" {
            0x1000
        } else {
            address(signal)
        },
        SeqCst,
    );
    ring[0].store(if task == "unknown packet" { 4 } else { 3 }, SeqCst);
    indices[0].store(1, SeqCst);
    let began = Instant::now();
    while signal[1].load(SeqCst) != 0 {
        assert!(began.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(indices[1].load(SeqCst), 1);
    eprintln!("the packet is done");
}
