//! Fills a buffer on the first GPU with one kernel, doubles it with another, and checks the result.

use std::ffi::{c_int, c_void};

const COUNT: usize = 1000;
const NO_DEVICE: c_int = 100;
const DEVICE_TO_HOST: c_int = 2;

unsafe extern "C" {
    fn hipGetDeviceCount(count: *mut c_int) -> c_int;
    fn hipMalloc(buffer: *mut *mut c_void, bytes: usize) -> c_int;
    fn hipMemcpy(to: *mut c_void, from: *const c_void, bytes: usize, direction: c_int) -> c_int;
    fn hipFree(buffer: *mut c_void) -> c_int;
    fn launch_fill(values: *mut f32, count: c_int) -> c_int;
    fn launch_scale(values: *mut f32, count: c_int, factor: f32) -> c_int;
}

fn check(status: c_int) -> Result<(), String> {
    if status == 0 {
        Ok(())
    } else {
        Err(format!("HIP error {status}"))
    }
}

fn main() -> Result<(), String> {
    // SAFETY: the pointer is to a live integer.
    let status = unsafe { hipGetDeviceCount(&mut 0) };
    if status == NO_DEVICE {
        println!("no GPU: the kernels were not run");
        return Ok(());
    }
    check(status)?;

    let mut values = [0f32; COUNT];
    let mut buffer = std::ptr::null_mut();
    // SAFETY: both buffers hold COUNT floats, and the copy waits for the kernels.
    unsafe {
        check(hipMalloc(&mut buffer, size_of_val(&values)))?;
        check(launch_fill(buffer.cast(), COUNT as c_int))?;
        check(launch_scale(buffer.cast(), COUNT as c_int, 2.0))?;
        check(hipMemcpy(
            values.as_mut_ptr().cast(),
            buffer,
            size_of_val(&values),
            DEVICE_TO_HOST,
        ))?;
        check(hipFree(buffer))?;
    }
    if values != std::array::from_fn(|index| 2.0 * index as f32) {
        return Err("the result is wrong".into());
    }
    println!("the result is right");
    Ok(())
}
