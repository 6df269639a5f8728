//! Finds the GPU code objects in a file, and what each is for.

use crate::model::gfx::{GpuTable, Target};
use crate::model::offload;
use crate::sys::elf;
use anyhow::{Context, Result};
use std::collections::BTreeSet;

const AMDGPU_MACHINE: u16 = 224;
const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";
/// The start of a 64-bit ELF file for AMD's HSA runtime.
const CODE_OBJECT_MAGIC: &[u8] = b"\x7fELF\x02\x01\x01\x40";
/// How `-fgpu-rdc` names the sections that hold its bitcode; the entry's ID follows.
const BITCODE_SECTION: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__hip";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct CodeObject {
    pub target: Target,
    /// The code object format's version; `None` for bitcode.
    pub version: Option<u8>,
}

/// The alternatives among which the runtime picks one for a GPU.
pub type Bundle = BTreeSet<CodeObject>;

pub fn can_hold_code(bytes: &[u8]) -> bool {
    elf::is_elf(bytes) || offload::is_bundle(bytes) || bytes.starts_with(ARCHIVE_MAGIC)
}

/// The kinds of code object in a program, library, archive, bundle or bare code object.
pub fn find(bytes: &[u8], gpus: &GpuTable) -> Result<BTreeSet<CodeObject>> {
    Ok(bundles(bytes, gpus)?.into_iter().flatten().collect())
}

/// The kinds of bundle in a file. In one with none, code that is kept as plain data counts.
pub fn find_anywhere(bytes: &[u8], gpus: &GpuTable) -> Result<BTreeSet<Bundle>> {
    let bundles = bundles(bytes, gpus)?;
    if !bundles.is_empty() {
        return Ok(bundles);
    }
    let after = |magic| memchr::memmem::find_iter(bytes, magic).map(|start| &bytes[start..]);
    let embedded = after(CODE_OBJECT_MAGIC).filter_map(|rest| from_header(rest, gpus, None));
    let bitcode = after(BITCODE_SECTION).filter_map(|rest| {
        let name = std::ffi::CStr::from_bytes_until_nul(&rest[..rest.len().min(200)]).ok()?;
        Some(CodeObject {
            target: label(name.to_str().ok()?)?,
            version: None,
        })
    });
    let loose: Bundle = embedded.chain(bitcode).collect();
    Ok(BTreeSet::from_iter((!loose.is_empty()).then_some(loose)))
}

fn bundles(bytes: &[u8], gpus: &GpuTable) -> Result<BTreeSet<Bundle>> {
    let (mut found, mut bare) = (BTreeSet::new(), Bundle::new());
    let mut add = |bytes: &[u8]| {
        bare.extend(from_header(bytes, gpus, None));
        collect(bytes, gpus, &mut found)
    };
    if let Some(mut archive) = bytes
        .starts_with(ARCHIVE_MAGIC)
        .then(|| ar::Archive::new(bytes))
    {
        while let Some(member) = archive.next_entry() {
            let mut member_bytes = Vec::new();
            std::io::Read::read_to_end(&mut member?, &mut member_bytes)?;
            add(&member_bytes)?;
        }
    } else {
        add(bytes)?;
    }
    found.insert(bare);
    found.remove(&Bundle::new());
    Ok(found)
}

fn collect(bytes: &[u8], gpus: &GpuTable, found: &mut BTreeSet<Bundle>) -> Result<()> {
    let bundles = if offload::is_bundle(bytes) {
        Some(bytes)
    } else {
        elf::section(bytes, ".hip_fatbin")?
    };
    let mut bundle = Bundle::new();
    offload::for_each_entry(bundles.unwrap_or_default(), &mut |id, payload| {
        if id.starts_with("host-") {
            // Each bundle has one such entry, so it marks them off.
            found.insert(std::mem::take(&mut bundle));
        } else if !payload.is_empty() {
            let labelled = label(id);
            // The code's own header outranks the label on it.
            let object = from_header(payload, gpus, labelled.as_ref()).or(labelled.map(|target| {
                CodeObject {
                    target,
                    version: None,
                }
            }));
            bundle.insert(
                object.with_context(|| format!("the bundle entry `{id}` names no AMD GPU"))?,
            );
        }
        Ok(())
    })?;
    found.insert(bundle);
    Ok(())
}

/// The target at the end of an entry's ID.
fn label(id: &str) -> Option<Target> {
    id[id.find("gfx").or_else(|| id.rfind("amdgcnspirv"))?..]
        .parse()
        .ok()
}

/// `label` names a processor that the table lacks.
fn from_header(bytes: &[u8], gpus: &GpuTable, label: Option<&Target>) -> Option<CodeObject> {
    let header = bytes.first_chunk::<64>().filter(|_| elf::is_elf(bytes))?;
    if u16::from_le_bytes([header[18], header[19]]) != AMDGPU_MACHINE {
        return None;
    }
    let (elf_id, feature_bits) = (header[48], header[49]);
    let version = header[8].saturating_add(2);
    let unknown = format!("unknown-{elf_id:x}");
    let processor = gpus
        .processor_with_elf_id(elf_id)
        .or(label.map(|label| label.processor.as_str()));
    let mut target = Target::plain(processor.unwrap_or(&unknown));
    let supported = |name: &str| {
        gpus.known(&target.processor)
            .is_some_and(|gpu| gpu.features.iter().any(|it| it == name))
    };
    let settings = [("xnack", 0), ("sramecc", 1)].map(|(name, index)| {
        // From version 4 two bits say unsupported, any, off or on; before, one bit says on.
        let setting = match feature_bits >> (2 * index) & 3 {
            _ if version < 4 => supported(name).then_some(feature_bits >> index & 1 == 1),
            2 => Some(false),
            3 => Some(true),
            _ => None,
        };
        Some((name.to_owned(), setting?))
    });
    target.features = settings.into_iter().flatten().collect();
    Some(CodeObject {
        target,
        version: Some(version),
    })
}
