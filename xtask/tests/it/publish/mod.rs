//! Tests of publishing, installing and the remote cache.

mod bucket;
mod comparing;
mod index;
mod installing;
mod remote;
pub mod servers;
mod signatures;
mod tarballs;

use crate::support::{Run, Toy, read, sha256};
use serde_json::Value;
use std::path::{Path, PathBuf};

/// The toy's undated SDK for gfx1151, without an extension.
fn sdk_name() -> String {
    format!("rocm-sdk-1.0-gfx1151-linux-{}", std::env::consts::ARCH)
}

impl Toy {
    /// `dist` into `dist_folder`, for gfx1151 unless `extra` names targets.
    fn dist(&self, extra: &str) -> Run {
        let gfx = if extra.contains("--gfx") {
            ""
        } else {
            "--gfx gfx1151"
        };
        self.run(&format!("dist --out ../dist {gfx} {extra}"))
    }

    fn dist_folder(&self) -> PathBuf {
        self.folder.join("dist")
    }

    /// `install` from `dist_folder` into `self.sdk`, with the same default.
    fn install(&self, extra: &str) -> Run {
        let gfx = if extra.contains("--gfx") {
            ""
        } else {
            "--gfx gfx1151"
        };
        self.run(&format!(
            "install --from ../dist/index.json ../sdk {gfx} {extra}"
        ))
    }

    /// One component that needs no build system, and installs `text` as `share/note.txt`.
    fn set_note(&self, text: &str) {
        self.write("components/note/note.txt", text);
        self.recipe(
            "note",
            "source = false\n[files]\n\"share/note.txt\" = \"note.txt\"\n",
        );
    }

    fn with_note(self) -> Self {
        self.set_note("one");
        self
    }

    fn installed_note(&self) -> String {
        read(self.sdk.join("share/note.txt"))
    }
}

/// The index in `folder`, once each file that it names has been found with its hash and size.
#[track_caller]
fn true_index(folder: &Path) -> Value {
    let index: Value = serde_json::from_str(&read(folder.join("index.json"))).unwrap();
    for file in index["sdks"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|sdk| sdk["files"].as_array().unwrap())
    {
        let bytes = std::fs::read(folder.join(file["name"].as_str().unwrap())).unwrap();
        assert_eq!(
            (&file["sha256"], &file["size"]),
            (&sha256(&bytes).into(), &bytes.len().into())
        );
    }
    index
}

/// Such as `gfx1151@2025-01-02 gfx1100@2025-01-01`, in the index's order.
#[track_caller]
fn listed(folder: &Path) -> String {
    let describe = |sdk: &Value| {
        format!(
            "{}@{}",
            sdk["gfx"].as_str().unwrap(),
            sdk["date"].as_str().unwrap()
        )
    };
    true_index(folder)["sdks"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect::<Vec<_>>()
        .join(" ")
}

/// Text that compresses only to three quarters.
fn noise(bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = vec![0; bytes / 4 * 3];
    random.fill(&mut noise);
    base64::Engine::encode(&base64::prelude::BASE64_STANDARD, noise)
}
