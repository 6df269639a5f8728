//! Named files in a folder, behind an HTTP server or in an S3 bucket. A file appears whole or
//! not at all.

mod address;
mod aws;
mod folder;
mod lease;
mod s3;
mod web;

pub use address::Address;

use crate::base::error::Problem;
use crate::base::size::Size;
use crate::sys::cache::lock::Lock;
use anyhow::{Context, Result, bail, ensure};
use fs_err as fs;
use std::collections::BTreeSet;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

/// Keys are relative paths with `/` between their parts. Passing faults are retried a few times.
pub struct Storage {
    pub address: Address,
    backend: Backend,
}

enum Backend {
    Folder(PathBuf),
    Http(web::Site),
    S3(Box<s3::Bucket>),
}

#[derive(Debug)]
pub struct Object {
    pub key: String,
    /// By the storage's own clock.
    pub modified: std::time::SystemTime,
}

impl Storage {
    /// Makes no connection and no folder.
    pub fn open(address: &Address) -> Result<Self> {
        let backend = match address {
            Address::Folder(path) => Backend::Folder(std::path::absolute(path)?),
            Address::Http(url) => Backend::Http(web::Site::new(url)?),
            Address::S3 { bucket, prefix } => Backend::S3(s3::Bucket::new(bucket, prefix)?.into()),
        };
        Ok(Self {
            address: address.clone(),
            backend,
        })
    }

    /// The full name of `key`, for messages and results.
    pub fn name(&self, key: &str) -> String {
        format!("{}/{key}", self.address.to_string().trim_end_matches('/'))
    }

    fn attempt<T>(&self, verb: &str, key: &str, action: impl FnOnce() -> Result<T>) -> Result<T> {
        let is_inner = key.split('/').all(|part| !matches!(part, "" | "." | ".."));
        ensure!(
            is_inner,
            "`{key}` is not the name of a file in {}",
            self.address
        );
        action().with_context(|| format!("cannot {verb} {}", self.name(key)))
    }

    /// The bytes of a small file; `None` if it is not there.
    pub fn read(&self, key: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let found = self.get(
            key,
            &mut Sink {
                target: &mut bytes,
                written: 0,
                limit,
                progress: &|_| {},
            },
        )?;
        Ok(found.then_some(bytes))
    }

    /// Streams a file to `to`, telling `progress` the bytes so far. False if it is not there.
    pub fn download(
        &self,
        key: &str,
        to: &Path,
        limit: u64,
        progress: &dyn Fn(u64),
    ) -> Result<bool> {
        self.get(
            key,
            &mut Sink {
                target: &mut fs::File::create(to)?,
                written: 0,
                limit,
                progress,
            },
        )
    }

    fn get(&self, key: &str, sink: &mut Sink) -> Result<bool> {
        self.attempt("read", key, || match &self.backend {
            Backend::Folder(root) => folder::get(&root.join(key), sink),
            Backend::Http(site) => site.get(key, sink),
            Backend::S3(bucket) => bucket.get(key, sink),
        })
    }

    pub fn exists(&self, key: &str) -> Result<bool> {
        self.attempt("look for", key, || match &self.backend {
            Backend::Folder(root) => Ok(root.join(key).try_exists()?),
            Backend::Http(site) => site.exists(key),
            Backend::S3(bucket) => bucket.exists(key),
        })
    }

    pub fn write(&self, key: &str, bytes: &[u8]) -> Result<()> {
        self.put(key, &mut &*bytes, bytes.len() as u64)
    }

    /// Streams the file `from`, in parts if it is large.
    pub fn upload(&self, key: &str, from: &Path) -> Result<()> {
        self.put(key, &mut fs::File::open(from)?, fs::metadata(from)?.len())
    }

    fn put(&self, key: &str, bytes: &mut dyn Read, size: u64) -> Result<()> {
        self.attempt("write", key, || match &self.backend {
            Backend::Folder(root) => folder::put(&root.join(key), bytes),
            Backend::Http(_) => bail!(read_only()),
            Backend::S3(bucket) => bucket.put(key, bytes, size),
        })
    }

    /// A missing file is no error.
    pub fn delete(&self, key: &str) -> Result<()> {
        self.attempt("delete", key, || match &self.backend {
            Backend::Folder(root) => folder::delete(&root.join(key)),
            Backend::Http(_) => bail!(read_only()),
            Backend::S3(bucket) => bucket.delete(key),
        })
    }

    /// Every file below `folder`, at any depth, sorted by its whole key.
    pub fn list(&self, folder: &str) -> Result<Vec<Object>> {
        let folder = folder.trim_end_matches('/');
        let mut objects = self.attempt("list", folder, || match &self.backend {
            Backend::Folder(root) => folder::list(root, folder),
            Backend::Http(_) => bail!("HTTP cannot list files"),
            Backend::S3(bucket) => bucket.list(&format!("{folder}/")),
        })?;
        objects.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(objects)
    }

    /// The names at the top that begin with `start`.
    pub fn names(&self, start: &str) -> Result<BTreeSet<String>> {
        self.attempt("list", &format!("{start}*"), || match &self.backend {
            Backend::Folder(root) => {
                let names = fs::read_dir(root)?
                    .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
                Ok(names
                    .collect::<Result<Vec<_>>>()?
                    .into_iter()
                    .filter(|it| it.starts_with(start))
                    .collect())
            }
            Backend::Http(_) => bail!("HTTP cannot list files"),
            Backend::S3(bucket) => Ok(bucket
                .list(start)?
                .into_iter()
                .map(|object| object.key)
                .collect()),
        })
    }

    /// Runs `change` while no other caller of this function does, on any machine. `change` gets
    /// a check to call before each write, which fails if its turn has been lost.
    pub fn exclusively<T>(
        &self,
        on_wait: impl Fn(),
        change: impl FnOnce(&dyn Fn() -> Result<()>) -> Result<T>,
    ) -> Result<T> {
        match &self.backend {
            Backend::Folder(root) => {
                let _only_writer = Lock::own_folder(root, on_wait)?;
                change(&|| Ok(()))
            }
            Backend::Http(_) => bail!(read_only()),
            Backend::S3(_) => lease::hold(self, on_wait, change),
        }
    }
}

fn read_only() -> Problem {
    Problem::new("files behind an HTTP address can only be read")
        .help("write to a folder or to s3://BUCKET")
}

trait Target: Write {
    fn clear(&mut self) -> io::Result<()>;
}

impl Target for Vec<u8> {
    fn clear(&mut self) -> io::Result<()> {
        Vec::clear(self);
        Ok(())
    }
}

impl Target for fs::File {
    fn clear(&mut self) -> io::Result<()> {
        self.set_len(0)?;
        self.rewind()
    }
}

/// Where a download goes.
struct Sink<'a> {
    target: &'a mut dyn Target,
    written: u64,
    limit: u64,
    progress: &'a dyn Fn(u64),
}

impl Sink<'_> {
    fn restart(&mut self) -> Result<()> {
        self.written = 0;
        Ok(self.target.clear()?)
    }

    /// The inner error is the source's, which another try may not meet.
    fn drain(&mut self, source: &mut dyn Read) -> Result<io::Result<()>> {
        let mut buffer = vec![0; 1 << 17];
        loop {
            let count = match source.read(&mut buffer) {
                Ok(count @ 1..) => count,
                ended => return Ok(ended.map(drop)),
            };
            self.written += count as u64;
            ensure!(
                self.written <= self.limit,
                "it is larger than the {} expected",
                Size(self.limit)
            );
            self.target.write_all(&buffer[..count])?;
            (self.progress)(self.written);
        }
    }
}
