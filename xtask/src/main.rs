//! Quarry builds AMD's ROCm stack from pinned sources.

fn main() -> std::process::ExitCode {
    rocm_quarry::main()
}
