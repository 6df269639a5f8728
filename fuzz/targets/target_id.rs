#![no_main]

#[path = "../../xtask/src/model/gfx/target.rs"]
pub mod target;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(target) = text.parse::<target::Target>() {
        assert_eq!(target.to_string().parse(), Ok(target));
    }
});
