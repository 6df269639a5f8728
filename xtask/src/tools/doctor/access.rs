//! The way from a program to the GPU: the driver, its device files, containers and WSL2.

use super::Finding;
use crate::model::gfx::topology::Node;
use nix::unistd::{Gid, Group, User};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

const PASS_DEVICES: &str = "start the container with `--device /dev/kfd --device /dev/dri`";

struct Machine<'a> {
    sysroot: &'a Path,
    in_container: bool,
}

pub fn check(sysroot: &Path, nodes: &[Node]) -> Vec<Finding> {
    let has = |path: &str| sysroot.join(path).exists();
    let machine = Machine {
        sysroot,
        in_container: has(".dockerenv") || has("run/.containerenv"),
    };
    let kernel = machine.read("proc/version") + &machine.read("proc/sys/kernel/osrelease");
    if !has("dev/kfd") && (has("dev/dxg") || kernel.to_lowercase().contains("microsoft")) {
        return vec![Finding::warning(
            "wsl",
            "this is WSL2, which offers GPUs through /dev/dxg, not /dev/kfd: the SDK can compile here but cannot reach the GPU",
            "build with `--gfx TARGET` and run on native Linux, or run with AMD's own runtime for WSL",
        )];
    }
    let mut findings = Vec::new();
    if machine.in_container {
        findings.push(Finding::ok(
            "container",
            "this is a container, which has only the devices passed to it",
        ));
    }
    if nodes.is_empty() {
        findings.push(machine.no_gpu());
    }
    if !nodes.is_empty() || has("dev/kfd") {
        findings.push(machine.device("dev/kfd"));
    }
    let minors = nodes.iter().filter_map(|node| node.render_minor);
    findings.extend(minors.map(|minor| machine.device(&format!("dev/dri/renderD{minor}"))));
    findings
}

impl Machine<'_> {
    fn read(&self, path: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.sysroot.join(path)).unwrap_or_default()
    }

    fn no_gpu(&self) -> Finding {
        let devices = Path::new("sys/bus/pci/devices");
        let is_amd_gpu = |device: std::fs::DirEntry| {
            let read = |name| self.read(devices.join(device.file_name()).join(name));
            // The classes are those of displays and of accelerators.
            read("vendor").trim() == "0x1002"
                && ["0x03", "0x12"]
                    .iter()
                    .any(|it| read("class").starts_with(it))
        };
        let has_card = std::fs::read_dir(self.sysroot.join(devices))
            .into_iter()
            .flatten()
            .flatten()
            .any(is_amd_gpu);
        let message = match has_card {
            true => "an AMD GPU is on the PCI bus, but the compute driver reports none",
            false => "no AMD GPU was found",
        };
        let driver = match (self.in_container, has_card) {
            (true, _) => format!("to use the host's GPU, {PASS_DEVICES}"),
            (false, true) => {
                "load the driver (`sudo modprobe amdgpu`, Linux 5.14 or later) and read `dmesg | grep kfd`"
                    .into()
            }
            (false, false) => "if one is fitted, check that the amdgpu driver is loaded".into(),
        };
        Finding::warning(
            "gpu",
            message,
            format!("building needs none: name one with `--gfx`; {driver}"),
        )
    }

    fn device(&self, name: &str) -> Finding {
        let path = self.sysroot.join(name);
        let Ok(metadata) = path.metadata() else {
            let fix = if self.in_container {
                PASS_DEVICES
            } else {
                "load the driver: sudo modprobe amdgpu"
            };
            return Finding::problem("access", format!("/{name} is missing"), fix);
        };
        let gid = metadata.gid();
        let (group, members) = self.group(gid);
        // Opening also asks a container's device rules, which the file's mode does not show.
        let Err(error) = std::fs::File::options().read(true).write(true).open(&path) else {
            let by = if metadata.mode() & 0o006 == 0o006 {
                "everyone".into()
            } else {
                format!("group {group}")
            };
            return Finding::ok("access", format!("/{name} can be read and written ({by})"));
        };
        let user = User::from_uid(nix::unistd::geteuid()).ok().flatten();
        let fix = if error.kind() != ErrorKind::PermissionDenied {
            "read `dmesg | grep -i -e kfd -e amdgpu` for the driver's reason".to_owned()
        } else if self.in_container {
            format!(
                "{PASS_DEVICES} and `--group-add {gid}` (with Podman, `--group-add keep-groups`)"
            )
        } else if gid == 0 || metadata.mode() & 0o060 != 0o060 {
            let kernel_name = crate::base::paths::file_name(name);
            format!(
                "add the udev rule `KERNEL==\"{kernel_name}\", GROUP=\"render\", MODE=\"0660\"`, and join that group"
            )
        } else if user.is_some_and(|user| members.contains(&user.name)) {
            format!("log out and in again: this session began before you joined the group {group}")
        } else {
            format!("sudo usermod -aG {group} $USER, then log out and in again")
        };
        let message = format!(
            "no access to /{name} (group {group}, mode {:o}): {error}",
            metadata.mode() & 0o777
        );
        Finding::problem("access", message, fix)
    }

    /// A group's name and members. It is not always `render`.
    fn group(&self, gid: u32) -> (String, Vec<String>) {
        let listed = self.read("etc/group").lines().find_map(|line| {
            match line.split(':').collect::<Vec<_>>()[..] {
                [name, _, id, members] if id.parse() == Ok(gid) => Some((
                    name.to_owned(),
                    members.split(',').map(str::to_owned).collect(),
                )),
                _ => None,
            }
        });
        let from_system = || {
            Group::from_gid(Gid::from_raw(gid))
                .ok()
                .flatten()
                .map(|it| (it.name, it.mem))
        };
        listed
            .or_else(from_system)
            .unwrap_or((gid.to_string(), Vec::new()))
    }
}
