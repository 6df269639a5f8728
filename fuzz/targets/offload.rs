#![no_main]

#[path = "../../xtask/src/model/offload.rs"]
pub mod offload;

// The fuzzer itself fails a run that panics, hangs or takes too much memory.
libfuzzer_sys::fuzz_target!(|section: &[u8]| {
    for magic in [&b""[..], b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"] {
        offload::for_each_entry(&[magic, section].concat(), &mut |_, _| Ok(())).ok();
    }
});
