//! The way from a program to the GPU: the driver, its device files, containers and WSL2.

use super::Finding;
use crate::base::paths;
use crate::model::gfx::topology::Node;
use nix::unistd::{Gid, Group, User};
use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

const PASS_DEVICES: &str = "start the container with `--device /dev/kfd --device /dev/dri`";
const AMD_VENDOR_ID: &str = "0x1002";
/// The PCI classes of displays and of accelerators.
const GPU_CLASSES: [&str; 2] = ["0x03", "0x12"];

struct Machine<'a> {
    sysroot: &'a Path,
    in_container: bool,
}

/// Whether this user's programs can open the GPUs of the machine at `sysroot`.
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
            "this is WSL2, which offers GPUs through /dev/dxg, not /dev/kfd: \
             the SDK can compile here but cannot reach the GPU",
            "build with `--gfx TARGET` and run on native Linux, \
             or run with AMD's own runtime for WSL",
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

    fn has_amd_gpu_on_pci(&self) -> bool {
        let devices = Path::new("sys/bus/pci/devices");
        let is_amd_gpu = |device: std::fs::DirEntry| {
            let read = |name| self.read(devices.join(device.file_name()).join(name));
            let class = read("class");
            read("vendor").trim() == AMD_VENDOR_ID
                && GPU_CLASSES.iter().any(|start| class.starts_with(start))
        };

        let entries = std::fs::read_dir(self.sysroot.join(devices));
        entries.into_iter().flatten().flatten().any(is_amd_gpu)
    }

    fn no_gpu(&self) -> Finding {
        let has_card = self.has_amd_gpu_on_pci();
        let message = if has_card {
            "an AMD GPU is on the PCI bus, but the compute driver reports none"
        } else {
            "no AMD GPU was found"
        };
        let driver = if self.in_container {
            format!("to use the host's GPU, {PASS_DEVICES}")
        } else if has_card {
            "load the driver (`sudo modprobe amdgpu`, Linux 5.14 or later) \
             and read `dmesg | grep kfd`"
                .into()
        } else {
            "if one is fitted, check that the amdgpu driver is loaded".into()
        };

        let fix = format!("building needs none: name one with `--gfx`; {driver}");
        Finding::warning("gpu", message, fix)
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
        let (group, _) = self.group(metadata.gid());
        let mode = metadata.mode() & 0o777;

        // Opening also asks a container's device rules, which the file's mode does not show.
        if let Err(error) = std::fs::File::options().read(true).write(true).open(&path) {
            let message = format!("no access to /{name} (group {group}, mode {mode:o}): {error}");
            return Finding::problem("access", message, self.fix_for(name, &metadata, &error));
        }

        let by = if mode & 0o006 == 0o006 {
            "everyone".into()
        } else {
            format!("group {group}")
        };
        Finding::ok("access", format!("/{name} can be read and written ({by})"))
    }

    /// What to do about a device file that would not open.
    fn fix_for(&self, name: &str, metadata: &Metadata, error: &io::Error) -> String {
        let gid = metadata.gid();
        let (group, members) = self.group(gid);
        let user = User::from_uid(nix::unistd::geteuid()).ok().flatten();

        if error.kind() != ErrorKind::PermissionDenied {
            "read `dmesg | grep -i -e kfd -e amdgpu` for the driver's reason".to_owned()
        } else if self.in_container {
            format!(
                "{PASS_DEVICES} and `--group-add {gid}` (with Podman, `--group-add keep-groups`)"
            )
        } else if gid == 0 || metadata.mode() & 0o060 != 0o060 {
            format!(
                "add the udev rule `KERNEL==\"{}\", GROUP=\"render\", MODE=\"0660\"`, \
                 and join that group",
                paths::file_name(name)
            )
        } else if user.is_some_and(|user| members.contains(&user.name)) {
            format!("log out and in again: this session began before you joined the group {group}")
        } else {
            format!("sudo usermod -aG {group} $USER, then log out and in again")
        }
    }

    /// The name and members of a device's group, which is not always `render`.
    fn group(&self, gid: u32) -> (String, Vec<String>) {
        for line in self.read("etc/group").lines() {
            if let [name, _, id, members] = line.split(':').collect::<Vec<_>>()[..]
                && id.parse() == Ok(gid)
            {
                let members = members.split(',').map(str::to_owned).collect();
                return (name.to_owned(), members);
            }
        }

        // A group from a directory service is not in the file.
        match Group::from_gid(Gid::from_raw(gid)) {
            Ok(Some(group)) => (group.name, group.mem),
            _ => (gid.to_string(), Vec::new()),
        }
    }
}
