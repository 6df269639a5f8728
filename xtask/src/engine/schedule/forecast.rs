//! Compares a plan with the store: what is there, what must be built, and why.

use crate::base::digest::Digest;
use crate::engine::plan::inputs::{self, Inputs, Product, Products};
use crate::engine::plan::{Plan, Step};
use crate::engine::remote::Record;
use crate::sys::cache::Cache;
use crate::sys::cache::store::{Entry, Lookup};
use anyhow::Result;
use std::sync::Arc;

const MOST_REASONS: usize = 4;

/// A step's result, with the archive that it was built from.
#[derive(Clone)]
pub struct Built {
    pub entry: Arc<Entry>,
    pub archive: Option<Digest>,
    /// This run took it from the remote cache.
    pub is_pulled: bool,
}

impl Built {
    /// Why it did not have to be built.
    pub fn reason(&self) -> &'static str {
        if self.is_pulled {
            "from the remote cache"
        } else {
            "nothing changed"
        }
    }
}

pub enum Forecast {
    Cached(Built),
    /// The remote cache has it.
    Remote(Arc<Record>),
    Build(String),
    /// It depends on what a rebuilt dependency turns out to change.
    Maybe(String),
}

impl Forecast {
    pub fn of(cache: &Cache, name: &str, inputs: &Inputs) -> Result<Self> {
        let candidates = inputs.candidates()?;
        let open = inputs.open();
        let mut is_damaged = false;
        for (archive, description) in candidates.iter().filter(|_| open.is_empty()) {
            match cache.lookup(name, Digest::of_json(description)?)? {
                Lookup::Found(entry) => {
                    return Ok(Self::Cached(Built {
                        entry: entry.into(),
                        archive: archive.map(|it| it.sha256),
                        is_pulled: false,
                    }));
                }
                Lookup::Damaged => is_damaged = true,
                Lookup::Absent => {}
            }
        }
        let stored = cache.stored_inputs(name);
        let all = stored.iter().flat_map(|old| {
            candidates
                .iter()
                .map(move |(_, new)| inputs::differences(old, new))
        });
        Ok(match all.min_by_key(Vec::len) {
            _ if is_damaged => Self::Build("the stored build is damaged".to_owned()),
            Some(same) if same.is_empty() && !open.is_empty() => Self::Maybe(format!(
                "only if what it sees of {} changes",
                open.join(", ")
            )),
            Some(mut reasons) if !reasons.is_empty() => {
                let more = reasons.split_off(reasons.len().min(MOST_REASONS)).len();
                reasons.extend((more > 0).then(|| format!("{more} more")));
                Self::Build(reasons.join("; "))
            }
            _ => Self::Build("not built before".to_owned()),
        })
    }

    /// Here or in the remote cache.
    pub fn is_cached(&self) -> bool {
        matches!(self, Self::Cached(_) | Self::Remote(_))
    }

    pub fn action(&self) -> &'static str {
        match self {
            Self::Cached(_) | Self::Remote(_) => "cached",
            Self::Build(_) => "build",
            Self::Maybe(_) => "maybe",
        }
    }

    pub fn reason(&self) -> &str {
        match self {
            Self::Cached(built) => built.reason(),
            Self::Remote(_) => "in the remote cache",
            Self::Build(reason) | Self::Maybe(reason) => reason,
        }
    }
}

/// A forecast for each step, and the products of those that are cached.
/// `find` says what there is for one step.
pub fn forecast(
    plan: &Plan,
    sandboxed: bool,
    find: impl Fn(&Step, &Inputs) -> Result<Forecast>,
) -> Result<(Vec<Forecast>, Box<Products>)> {
    let mut products = vec![None; plan.steps.len()];
    let mut forecasts = Vec::new();
    for (index, step) in plan.steps.iter().enumerate() {
        let forecast = find(step, &Inputs::new(plan, step, &products, sandboxed))?;
        products[index] = match &forecast {
            Forecast::Cached(built) => Some(Product::new(step, &built.entry.output, &products)?),
            Forecast::Remote(record) => Some(Product::new(step, &record.output, &products)?),
            Forecast::Build(_) | Forecast::Maybe(_) => None,
        };
        forecasts.push(forecast);
    }
    Ok((forecasts, products.into()))
}
