//! What the dynamic loader and the linker see of an ELF file.

use crate::base::digest::Digest;
use anyhow::Result;
use object::read::elf::{Dyn, ElfFile64, FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian as Le, Object, ObjectSection, elf};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// glibc and GCC's runtime: all that an SDK may take from the machine.
const SYSTEM_LIBRARIES: [&str; 16] = [
    "ld-linux-x86-64",
    "libc",
    "libm",
    "libmvec",
    "libdl",
    "libpthread",
    "librt",
    "libutil",
    "libresolv",
    "libanl",
    "libgcc_s",
    "libstdc++",
    "libatomic",
    "libgomp",
    "libgfortran",
    "libquadmath",
];

pub fn is_system_library(file_name: &str) -> bool {
    file_name
        .split_once('.')
        .is_some_and(|(stem, _)| SYSTEM_LIBRARIES.contains(&stem))
}

pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF")
}

fn open(bytes: &[u8]) -> Result<Option<ElfFile64<'_, Le>>> {
    let is_64_bit_little_endian = is_elf(bytes) && bytes.get(4..6) == Some(&[2, 1]);
    Ok(is_64_bit_little_endian
        .then(|| ElfFile64::parse(bytes))
        .transpose()?)
}

pub fn section<'a>(bytes: &'a [u8], name: &str) -> Result<Option<&'a [u8]>> {
    let section =
        open(bytes)?.and_then(|file| file.section_by_name(name).map(|section| section.data()));
    Ok(section.transpose()?)
}

/// A dynamically linked program or library for the host.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Dynamic {
    pub is_program: bool,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub run_paths: Vec<String>,
    /// The run paths are DT_RUNPATH, which LD_LIBRARY_PATH outranks, and not DT_RPATH.
    pub is_overridable: bool,
    /// Symbol versions needed from system libraries, such as `GLIBC_2.34`.
    pub system_versions: BTreeSet<String>,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Dynamic {
    pub fn parse(bytes: &[u8]) -> Result<Option<Self>> {
        let Some(file) =
            open(bytes)?.filter(|file| file.elf_header().e_machine(Le) == elf::EM_X86_64)
        else {
            return Ok(None);
        };
        let sections = file.elf_section_table();
        let Some((entries, strings)) = sections.dynamic(Le, bytes)? else {
            return Ok(None);
        };
        let strings = sections.strings(Le, bytes, strings)?;
        let is_program = file
            .elf_program_headers()
            .iter()
            .any(|it| it.p_type(Le) == elf::PT_INTERP);
        let mut dynamic = Self {
            is_program,
            ..Self::default()
        };
        for entry in entries {
            match entry.d_tag(Le) {
                elf::DT_NULL => break,
                elf::DT_NEEDED => dynamic.needed.push(text(entry.string(Le, strings)?)),
                elf::DT_SONAME => dynamic.soname = Some(text(entry.string(Le, strings)?)),
                tag @ (elf::DT_RPATH | elf::DT_RUNPATH) => {
                    let list = text(entry.string(Le, strings)?);
                    dynamic.run_paths.extend(
                        list.split(':')
                            .filter(|_| !list.is_empty())
                            .map(str::to_owned),
                    );
                    dynamic.is_overridable |= tag == elf::DT_RUNPATH;
                }
                _ => {}
            }
        }
        if let Some((mut libraries, _)) = sections.gnu_verneed(Le, bytes)? {
            while let Some((library, mut versions)) = libraries.next()? {
                let is_system = is_system_library(&text(library.file(Le, strings)?));
                while let Some(version) = versions.next()?.filter(|_| is_system) {
                    dynamic
                        .system_versions
                        .insert(text(version.name(Le, strings)?));
                }
            }
        }
        Ok(Some(dynamic))
    }

    pub fn read(path: &Path) -> Result<Option<Self>> {
        Self::parse(&crate::base::files::map(path)?)
            .map_err(|error| error.context(path.display().to_string()))
    }

    pub fn is_library(&self) -> bool {
        !self.is_program && self.soname.is_some()
    }

    pub fn raise_floors(&self, floors: &mut BTreeMap<String, String>) {
        for (family, version) in self
            .system_versions
            .iter()
            .filter_map(|it| it.rsplit_once('_'))
        {
            raise_floor(floors, family, version);
        }
    }
}

/// A hash of all that can change the result of linking against a shared library.
pub fn link_interface(bytes: &[u8], dynamic: &Dynamic) -> Result<Digest> {
    let Some(file) = open(bytes)? else {
        return Ok(Digest::of(bytes));
    };
    let sections = file.elf_section_table();
    let symbols = file.elf_dynamic_symbol_table();
    let versions = sections.versions(Le, bytes)?;
    let mut lines = BTreeSet::new();
    let mut data_at: BTreeMap<u64, BTreeSet<String>> = BTreeMap::new();
    let protected = file
        .elf_program_headers()
        .iter()
        .find(|it| it.p_type(Le) == elf::PT_GNU_RELRO);
    for (index, symbol) in symbols
        .enumerate()
        .filter(|(_, symbol)| symbol.st_bind() != elf::STB_LOCAL)
    {
        let name = text(symbols.symbol_name(Le, symbol)?);
        let version_index = versions
            .as_ref()
            .map(|table| (table, table.version_index(Le, index)));
        let version = version_index
            .map(|(table, it)| table.version(it.index()))
            .transpose()?
            .flatten();
        if symbol.is_undefined(Le) {
            // A program that defines such a name must export it. A versioned one has its owner.
            lines.extend(version.is_none().then(|| format!("wants {name}")));
            continue;
        }
        let version = (
            version.map(|it| text(it.name())),
            version_index.map(|(_, it)| it.is_hidden()),
        );
        let mut line = format!(
            "{name} {version:?} {:?} {:?}",
            symbol.st_info(),
            symbol.st_other()
        );
        if symbol.st_type() != elf::STT_FUNC {
            // A program may hold a copy of data, with its size, alignment, protection and aliases.
            let address = symbol.st_value(Le);
            let home = symbols
                .symbol_section(Le, symbol, index)?
                .map(|it| sections.section(it))
                .transpose()?;
            let placement = home.map_or(format!("= {address}"), |home| {
                let alignment = (address | home.sh_addralign(Le).max(1)).trailing_zeros();
                let is_protected = protected
                    .is_some_and(|it| address.wrapping_sub(it.p_vaddr(Le)) < it.p_memsz(Le));
                format!("{alignment} {:?} {is_protected}", home.sh_flags(Le))
            });
            line += &format!(" {} {placement}", symbol.st_size(Le));
            data_at.entry(address).or_default().insert(name);
        }
        lines.insert(line);
    }
    let aliases: BTreeSet<_> = data_at.into_values().collect();
    let needed: Vec<_> = dynamic
        .needed
        .iter()
        .filter(|name| !is_system_library(name))
        .collect();
    Digest::of_json(&(&dynamic.soname, needed, &dynamic.run_paths, lines, aliases))
}

/// Keeps the newest of each family among versions such as `GLIBC_2.34`.
pub fn raise_floor(floors: &mut BTreeMap<String, String>, family: &str, version: &str) {
    let numbers = |version: &str| {
        version
            .split('.')
            .map(str::parse)
            .collect::<Result<Vec<u32>, _>>()
            .ok()
    };
    if numbers(version) > floors.get(family).and_then(|known| numbers(known)) {
        floors.insert(family.to_owned(), version.to_owned());
    }
}
