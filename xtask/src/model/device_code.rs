//! Finds the GPU code objects in a file, and what each is for.

use super::gfx::{GpuTable, Target};
use super::offload;
use crate::sys::{elf, static_library, wheel};
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::ffi::CStr;

/// `EM_AMDGPU`, the value of `e_machine` in a code object.
const AMDGPU_MACHINE: u16 = 224;
/// The start of a 64-bit ELF file for AMD's HSA runtime.
const CODE_OBJECT_MAGIC: &[u8] = b"\x7fELF\x02\x01\x01\x40";
/// How `-fgpu-rdc` names the sections that hold its bitcode; the entry's ID follows.
const BITCODE_SECTION: &str = "__CLANG_OFFLOAD_BUNDLE__hip";
const HOST_ENTRY: &str = "host-";
const MOST_SECTION_NAME_BYTES: usize = 200;

/// A kind of GPU code: what it is for, and in which format.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct CodeObject {
    pub target: Target,
    /// The code object format's version; `None` for bitcode.
    pub version: Option<u8>,
}

impl CodeObject {
    fn bitcode(target: Target) -> Self {
        Self {
            target,
            version: None,
        }
    }
}

/// The alternatives among which the runtime picks one for a GPU.
pub type Bundle = BTreeSet<CodeObject>;

/// Whether `bytes` start like an ELF file, an offload bundle, an archive or a wheel.
pub fn can_hold_code(bytes: &[u8]) -> bool {
    elf::is_elf(bytes)
        || offload::is_bundle(bytes)
        || static_library::is_archive(bytes)
        || wheel::is_wheel(bytes)
}

/// Calls `visit` with each object in an archive or a wheel, or with all of any other file.
fn for_each_object(bytes: &[u8], mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    if wheel::is_wheel(bytes) {
        return wheel::for_each_binary(bytes, |_, binary| visit(binary));
    }
    static_library::for_each_object(bytes, visit)
}

/// The kinds of code object in a program, library, archive, bundle or bare code object.
pub fn find(bytes: &[u8], gpus: &GpuTable) -> Result<BTreeSet<CodeObject>> {
    Ok(bundles(bytes, gpus)?.into_iter().flatten().collect())
}

/// The faults of the file `name`, which may hold code only for `wanted`, and with `needs_all` must
/// hold it for each.
pub fn faults(
    name: &str,
    bytes: &[u8],
    gpus: &GpuTable,
    wanted: &[Target],
    needs_all: bool,
) -> Vec<String> {
    let found: BTreeSet<Target> = match find(bytes, gpus) {
        Ok(found) => found.into_iter().map(|object| object.target).collect(),
        Err(error) => return vec![format!("{name}: {error:#}")],
    };
    let mut faults = Vec::new();
    for target in wanted {
        if needs_all && !found.contains(target) {
            faults.push(format!("{name}: it lacks code for {target}"));
        }
    }
    for target in found.iter().filter(|target| !wanted.contains(target)) {
        faults.push(format!(
            "{name}: it holds code for {target}, which was not asked for"
        ));
    }
    faults
}

/// The kinds of bundle in a file. In one with none, code that is kept as plain data counts.
pub fn find_anywhere(bytes: &[u8], gpus: &GpuTable) -> Result<BTreeSet<Bundle>> {
    let bundles = bundles(bytes, gpus)?;
    if !bundles.is_empty() {
        return Ok(bundles);
    }
    let after = |magic| memchr::memmem::find_iter(bytes, magic).map(|start| &bytes[start..]);
    let mut loose = Bundle::new();
    loose.extend(after(CODE_OBJECT_MAGIC).filter_map(|rest| from_header(rest, gpus, None)));
    loose.extend(after(BITCODE_SECTION.as_bytes()).filter_map(from_section_name));

    if loose.is_empty() {
        return Ok(BTreeSet::new());
    }
    Ok(BTreeSet::from([loose]))
}

/// The bitcode of the section whose name is at the start of `bytes`.
fn from_section_name(bytes: &[u8]) -> Option<CodeObject> {
    let start = &bytes[..bytes.len().min(MOST_SECTION_NAME_BYTES)];
    let name = CStr::from_bytes_until_nul(start).ok()?.to_str().ok()?;
    label(name).map(CodeObject::bitcode)
}

/// The kinds of bundle in a file, or in the members of an archive. Bare code objects count as one.
fn bundles(bytes: &[u8], gpus: &GpuTable) -> Result<BTreeSet<Bundle>> {
    let mut found = BTreeSet::new();
    let mut bare = Bundle::new();
    for_each_object(bytes, |bytes| {
        bare.extend(from_header(bytes, gpus, None));
        add_bundles(bytes, gpus, &mut found)
    })?;

    found.insert(bare);
    found.remove(&Bundle::new());
    Ok(found)
}

/// Adds the bundles of one ELF file, or of a file that is itself a bundle.
fn add_bundles(bytes: &[u8], gpus: &GpuTable, found: &mut BTreeSet<Bundle>) -> Result<()> {
    let mut bundle = Bundle::new();
    offload::for_each_entry(bundle_bytes(bytes)?, &mut |id, payload| {
        if id.starts_with(HOST_ENTRY) {
            // Each bundle has one such entry, so it marks them off.
            found.insert(std::mem::take(&mut bundle));
        }
        bundle.extend(from_entry(id, payload, gpus)?);
        Ok(())
    })?;
    found.insert(bundle);
    Ok(())
}

/// Calls `visit` with each code object that `find_anywhere` counts, and its bytes, in the file's order.
pub fn for_each(
    bytes: &[u8],
    gpus: &GpuTable,
    mut visit: impl FnMut(CodeObject, &[u8]) -> Result<()>,
) -> Result<()> {
    let mut has_bundles = false;
    let mut visit_bundled = |object: Option<CodeObject>, payload: &[u8]| {
        has_bundles |= object.is_some();
        object.map_or(Ok(()), |object| visit(object, payload))
    };
    for_each_object(bytes, |bytes| {
        visit_bundled(from_header(bytes, gpus, None), bytes)?;
        offload::for_each_entry(bundle_bytes(bytes)?, &mut |id, payload| {
            visit_bundled(from_entry(id, payload, gpus)?, payload)
        })
    })?;
    if has_bundles {
        return Ok(());
    }

    for start in memchr::memmem::find_iter(bytes, CODE_OBJECT_MAGIC) {
        if let Some(object) = from_header(&bytes[start..], gpus, None)
            && let Some(payload) = elf::leading_file(&bytes[start..])
        {
            visit(object, payload)?;
        }
    }
    for_each_object(bytes, |bytes| {
        for (name, payload) in elf::sections_named(bytes, BITCODE_SECTION)? {
            if let Some(target) = label(name) {
                visit(CodeObject::bitcode(target), payload)?;
            }
        }
        Ok(())
    })
}

/// The part of an ELF file that holds its bundles, or all of a file that is itself one.
fn bundle_bytes(bytes: &[u8]) -> Result<&[u8]> {
    if offload::is_bundle(bytes) {
        return Ok(bytes);
    }
    Ok(elf::section(bytes, ".hip_fatbin")?.unwrap_or_default())
}

/// The code in a bundle's entry. `None` if that is the host's, or empty.
fn from_entry(id: &str, payload: &[u8], gpus: &GpuTable) -> Result<Option<CodeObject>> {
    if id.starts_with(HOST_ENTRY) || payload.is_empty() {
        return Ok(None);
    }
    let labelled = label(id);
    // The code's own header outranks the label on it.
    let object =
        from_header(payload, gpus, labelled.as_ref()).or(labelled.map(CodeObject::bitcode));
    let object = object.with_context(|| format!("the bundle entry `{id}` names no AMD GPU"))?;
    Ok(Some(object))
}

/// The target at the end of an entry's ID.
fn label(id: &str) -> Option<Target> {
    let start = id.find("gfx").or_else(|| id.rfind("amdgcnspirv"))?;
    id[start..].parse().ok()
}

/// Reads the ELF header of a code object. `label` supplies a processor that the table lacks.
fn from_header(bytes: &[u8], gpus: &GpuTable, label: Option<&Target>) -> Option<CodeObject> {
    // Offsets in the header of a 64-bit ELF file.
    const ABI_VERSION: usize = 8;
    const MACHINE: usize = 18;
    const FLAGS: usize = 48;

    let header = bytes.first_chunk::<64>()?;
    let machine = u16::from_le_bytes([header[MACHINE], header[MACHINE + 1]]);
    if !elf::is_elf(bytes) || machine != AMDGPU_MACHINE {
        return None;
    }
    // ABI version 0 is code object version 2.
    let version = header[ABI_VERSION].saturating_add(2);

    let elf_id = header[FLAGS];
    let mut target = match (gpus.processor_with_elf_id(elf_id), label) {
        (Some(processor), _) => Target::plain(processor),
        (None, Some(label)) => Target::plain(&label.processor),
        (None, None) => Target::plain(&format!("unknown-{elf_id:x}")),
    };

    let feature_bits = header[FLAGS + 1];
    for (index, feature) in ["xnack", "sramecc"].into_iter().enumerate() {
        let mode = if version >= 4 {
            // Two bits for each feature: unsupported, any, off or on.
            match (feature_bits >> (2 * index)) & 3 {
                2 => Some(false),
                3 => Some(true),
                _ => None,
            }
        } else if gpus.has_feature(&target.processor, feature) {
            // One bit for each feature: off or on.
            Some((feature_bits >> index) & 1 == 1)
        } else {
            None
        };
        if let Some(is_on) = mode {
            target.features.insert(feature.to_owned(), is_on);
        }
    }
    Some(CodeObject {
        target,
        version: Some(version),
    })
}
