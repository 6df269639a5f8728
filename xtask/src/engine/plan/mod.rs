//! Turns recipes, pins, targets and facts about the host into steps. Planning does no I/O.

pub mod bounds;
pub mod edit;
pub mod explain;
mod id;
pub mod key;
pub mod spec;
pub mod support;

pub use id::StepId;

use crate::base::digest::Digest;
use crate::base::error::Problem;
use crate::base::pin::Pin;
use crate::engine::host::Host;
use crate::engine::selection::{Selected, Selection};
use crate::model::gfx::{Target, TargetRequest};
use crate::model::project::pinned::PinnedToolchain;
use crate::model::project::{Component, DependencyKind, Project};
use anyhow::{Result, bail};
use spec::{Choices, Spec};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub struct Plan<'a> {
    pub targets: Vec<Target>,
    /// Each comes after all that it depends on.
    pub steps: Vec<Step<'a>>,
    pub skipped: Vec<Skipped<'a>>,
    /// The step that provides Ninja to the others. It is in no key, as the job count is not.
    pub ninja: Option<StepId>,
    pub notes: Vec<String>,
    /// Set if the steps use these tools, and none of the machine's.
    pub pinned: Option<&'a PinnedToolchain>,
}

pub struct Step<'a> {
    pub component: &'a Component,
    pub version: String,
    pub source: Source<'a>,
    pub spec: Spec,
    pub dependencies: Vec<(StepId, DependencyKind)>,
    /// Whether the step waits for `Plan::ninja` and builds with it.
    pub uses_built_ninja: bool,
    pub in_sdk: bool,
    /// Part of a compiler, so dependents are keyed on every byte of its libraries.
    pub is_toolchain: bool,
    /// Why some of the requested targets are left out, if any is.
    pub limitation: Option<String>,
}

pub enum Source<'a> {
    None,
    Pinned(&'a Pin),
    Checkout(Checkout),
}

/// A folder of the user's, built as it is in place of the pin and its patches.
#[derive(Clone)]
pub struct Checkout {
    pub path: PathBuf,
    pub content: Digest,
    /// Set if `patch edit` opened the folder.
    pub edit: Option<edit::Edit>,
}

pub struct Skipped<'a> {
    pub name: &'a str,
    pub reason: String,
}

/// The user's choices for single components, by component name.
#[derive(Default)]
pub struct Overrides {
    pub options: BTreeMap<String, BTreeMap<String, String>>,
    pub checkouts: BTreeMap<String, Checkout>,
    /// The component to configure with its own tests.
    pub tested: Option<String>,
}

impl<'a> Step<'a> {
    pub fn name(&self) -> &'a str {
        &self.component.name
    }

    pub fn pin(&self) -> Option<&'a Pin> {
        if let Source::Pinned(pin) = self.source {
            Some(pin)
        } else {
            None
        }
    }

    pub fn compiles(&self) -> bool {
        self.spec.compiles()
    }
}

impl<'a> Plan<'a> {
    pub fn new(
        project: &'a Project,
        selection: &Selection<'a>,
        request: &TargetRequest,
        overrides: &Overrides,
        host: &Host,
    ) -> Result<Self> {
        bounds::check(project, selection, host)?;
        let (targets, notes) = support::known_to_compilers(project, request, selection, host)?;
        let all_lacks = support::lacks(project, selection, &targets)?;
        let mut plan = Self {
            targets,
            steps: Vec::new(),
            skipped: Vec::new(),
            ninja: None,
            pinned: selection.pinned,
            notes,
        };
        let mut step_of = vec![None; selection.components.len()];
        for (index, (selected, lacks)) in selection.components.iter().zip(&all_lacks).enumerate() {
            let name = selected.component.name.as_str();
            let supported: Vec<Target> = plan
                .targets
                .iter()
                .filter(|it| !lacks.contains_key(it))
                .cloned()
                .collect();
            let limitation = (!lacks.is_empty()).then(|| support::describe(name, lacks));
            match limitation {
                Some(reason) if supported.is_empty() && selected.is_named => bail!(
                    Problem::new(format!("cannot build {name}: {reason}"))
                        .help("choose another target, or leave the component out")
                ),
                Some(reason) if supported.is_empty() => plan.skipped.push(Skipped { name, reason }),
                limitation => {
                    let mut step =
                        resolve(project, selection, host, selected, &supported, overrides)?;
                    let known = selected
                        .dependencies
                        .iter()
                        .filter_map(|(it, kind)| Some((step_of[*it]?, *kind)));
                    step.dependencies = known.collect();
                    step.limitation = limitation;
                    if let Source::Checkout(Checkout {
                        path,
                        edit: Some(_),
                        ..
                    }) = &step.source
                    {
                        let path = path.display();
                        plan.notes.push(format!(
                            "{name} is built from its open tree, {path}; such builds are never published"
                        ));
                    }
                    step_of[index] = Some(plan.next_id());
                    plan.steps.push(step);
                }
            }
        }

        let wanted = selection
            .components
            .iter()
            .zip(&step_of)
            .filter(|(selected, _)| selected.is_wanted);
        for index in plan.closure(wanted.filter_map(|(_, step)| *step), |kind| {
            kind == DependencyKind::Runtime
        }) {
            plan.steps[index].in_sdk = true;
        }
        plan.ninja = selection.ninja.and_then(|index| step_of[index]);
        let bootstrap = plan.closure(plan.ninja, |_| true);
        for (selected, index) in selection
            .components
            .iter()
            .zip(&step_of)
            .filter_map(|(it, step)| Some((it, (*step)?)))
        {
            plan.steps[index].uses_built_ninja =
                plan.ninja.is_some() && selected.uses_ninja() && !bootstrap.contains(&index);
        }
        Ok(plan)
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = StepId> + Clone + use<> {
        StepId::all(self.steps.len())
    }

    pub fn iter(&self) -> impl Iterator<Item = (StepId, &Step<'a>)> {
        self.ids().zip(&self.steps)
    }

    /// An id that none of the steps has.
    pub fn next_id(&self) -> StepId {
        StepId(self.steps.len())
    }

    /// The component, built from a folder of the user's, that a step is or depends on.
    pub fn checkout_below(&self, id: StepId) -> Option<&'a str> {
        let start = self.prerequisites(&self.steps[id]).chain([id]);
        let mut below = self
            .closure(start, |_| true)
            .into_iter()
            .map(|id| &self.steps[id]);
        below
            .find(|step| matches!(step.source, Source::Checkout(_)))
            .map(Step::name)
    }

    /// Takes out the step that the plan was made for, leaving what it needs.
    pub fn take_step(&mut self, name: &str) -> Result<Step<'a>> {
        let is_needed = |id: StepId| {
            self.steps
                .iter()
                .flat_map(|step| &step.dependencies)
                .any(|(other, _)| *other == id)
        };
        let Some(taken) = self
            .ids()
            .find(|id| self.steps[*id].name() == name && !is_needed(*id))
        else {
            bail!("{name} cannot be worked on alone: the build's own tools need it");
        };
        if self.ninja == Some(taken) {
            self.ninja = None;
        }
        // The later steps move up by one.
        let dependencies = self
            .steps
            .iter_mut()
            .flat_map(|step| &mut step.dependencies);
        for id in dependencies.map(|(id, _)| id).chain(&mut self.ninja) {
            if *id > taken {
                id.0 -= 1;
            }
        }
        Ok(self.steps.remove(taken.0))
    }

    /// `start` and the steps reached from it over the dependencies that `follow` picks.
    pub fn closure(
        &self,
        start: impl IntoIterator<Item = StepId>,
        follow: impl Fn(DependencyKind) -> bool,
    ) -> BTreeSet<StepId> {
        let mut reached = BTreeSet::new();
        let mut pending: Vec<StepId> = start.into_iter().collect();
        while let Some(index) = pending.pop() {
            if reached.insert(index) {
                pending.extend(
                    self.steps[index]
                        .dependencies
                        .iter()
                        .filter(|(_, kind)| follow(*kind))
                        .map(|(it, _)| it),
                );
            }
        }
        reached
    }

    /// The dependencies of a step that `pick` picks, with all that those need to run.
    pub fn seen_by(&self, step: &Step, pick: impl Fn(DependencyKind) -> bool) -> BTreeSet<StepId> {
        let direct = step
            .dependencies
            .iter()
            .filter(|(_, kind)| pick(*kind))
            .map(|(index, _)| *index);
        self.closure(direct, |kind| kind == DependencyKind::Runtime)
    }

    /// The steps that must be done before `step` can start.
    pub fn prerequisites(&self, step: &Step) -> impl Iterator<Item = StepId> {
        step.dependencies
            .iter()
            .map(|(index, _)| *index)
            .chain(self.ninja.filter(|_| step.uses_built_ninja))
    }
}

/// The version of a component that is not built, but taken from the machine or the toolchain.
fn ready_made_version<'a>(
    selection: &Selection<'a>,
    selected: &Selected,
    host: &'a Host,
) -> Result<Option<&'a String>, Problem> {
    if let Some((toolchain, copy)) = selection.pinned.zip(selected.from_pinned) {
        let package = toolchain
            .environment(&copy.environment)?
            .package(&copy.package)?;
        return Ok(Some(&package.pin.version));
    }
    Ok(host
        .installed
        .get(&selected.component.name)
        .map(|installed| &installed.version))
}

/// A component's version. One that has none of its own has the release's.
fn version_of<'a>(
    project: &'a Project,
    selection: &Selection<'a>,
    selected: &Selected,
    host: &'a Host,
) -> Result<&'a String, Problem> {
    if let Some(pin) = selected.pin(project)? {
        return Ok(&pin.version);
    }
    Ok(ready_made_version(selection, selected, host)?.unwrap_or(&project.manifest.version))
}

fn resolve<'a>(
    project: &'a Project,
    selection: &Selection<'a>,
    host: &Host,
    selected: &Selected<'a>,
    targets: &[Target],
    overrides: &Overrides,
) -> Result<Step<'a>> {
    let component = selected.component;
    let name = &component.name;
    let pin = selected.pin(project)?;
    let version = version_of(project, selection, selected, host)?.clone();
    // A component that is taken from the machine has no use for its open tree.
    let checkout = overrides
        .checkouts
        .get(name)
        .filter(|it| pin.is_some() || it.edit.is_none());
    if let Some((pin, edit)) = pin.zip(checkout.and_then(|it| it.edit.as_ref())) {
        edit.check(component, pin, targets)?;
    }
    let (source, patches) = match (pin, checkout) {
        (None, Some(_)) => bail!(
            Problem::new(format!(
                "`{name}` is not built from a source, so it takes no `--source`"
            ))
            .wrong_call()
        ),
        (None, None) => (Source::None, Vec::new()),
        (Some(_), Some(checkout)) => (Source::Checkout(checkout.clone()), Vec::new()),
        (Some(pin), None) => (Source::Pinned(pin), component.queue.select(targets)?),
    };
    let defaults = component
        .recipe
        .options
        .iter()
        .map(|(name, option)| (name.to_string(), option.default.clone()));
    let options = defaults
        .chain(overrides.options.get(name).cloned().unwrap_or_default())
        .collect();
    let is_tested = overrides.tested.as_ref() == Some(name);
    let mut members = project
        .manifest
        .toolchains
        .values()
        .flat_map(|toolchain| &toolchain.components);
    Ok(Step {
        spec: Spec::resolve(
            project,
            selection,
            host,
            selected,
            Choices {
                version: &version,
                targets,
                patches,
                options,
                is_tested,
            },
        )?,
        is_toolchain: component.recipe.root().is_some()
            || members.any(|member| member.get_ref() == name),
        component,
        version,
        source,
        dependencies: Vec::new(),
        uses_built_ninja: false,
        in_sdk: false,
        limitation: None,
    })
}
