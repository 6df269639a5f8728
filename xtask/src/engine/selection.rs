//! Which components a request covers, in dependency order.

use crate::base::error::Problem;
use crate::base::pin::Pin;
use crate::model::project::pinned::{Environment, PinnedToolchain, TOOLS};
use crate::model::project::recipe::{EngineTool, HostCopy, PinnedCopy};
use crate::model::project::{Component, DependencyKind, Project};
use anyhow::{Result, bail};
use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use std::collections::HashMap;

/// Where the ROCm compiler, and the tools that build the rest, come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    /// Take it, and all build tools, from the manifest's pinned packages
    Pinned,
    /// Copy the machine's own into the SDK, and build with the machine's tools
    Host,
    /// Build it from the pinned source
    Source,
}

pub struct Wanted<'a> {
    pub names: &'a [String],
    pub sets: &'a [String],
    /// `None` for the manifest's default.
    pub compiler: Option<Compiler>,
    /// Also build the root's pinned Ninja, if it has one, and run the other builds with it.
    pub newer_ninja: bool,
}

impl Wanted<'_> {
    fn compiler(&self, project: &Project) -> Compiler {
        let has_pinned = project.manifest.pinned.is_some();
        self.compiler.unwrap_or(if has_pinned {
            Compiler::Pinned
        } else {
            Compiler::Host
        })
    }

    /// The pinned toolchain, if the builds are to use it.
    pub fn toolchain<'a>(
        &self,
        project: &'a Project,
    ) -> Result<Option<&'a PinnedToolchain>, Problem> {
        Ok(match self.compiler(project) {
            Compiler::Pinned => Some(project.manifest.pinned_toolchain()?),
            Compiler::Source => project.manifest.pinned.as_ref(),
            Compiler::Host => None,
        })
    }
}

pub struct Selection<'a> {
    /// Each comes after all that it depends on.
    pub components: Vec<Selected<'a>>,
    pub ninja: Option<usize>,
    /// Set if the builds use these tools, and none of the machine's.
    pub pinned: Option<&'a PinnedToolchain>,
}

impl<'a> Selection<'a> {
    /// The pinned environments that building all of it takes.
    pub fn environments(&self) -> Result<Vec<&'a Environment>, Problem> {
        let Some(toolchain) = self.pinned else {
            return Ok(Vec::new());
        };
        let mut names = std::collections::BTreeSet::from([TOOLS]);
        names.extend(
            self.components
                .iter()
                .filter_map(|selected| Some(selected.from_pinned?.environment.as_str())),
        );
        names
            .into_iter()
            .map(|name| toolchain.environment(name))
            .collect()
    }

    /// All that building it downloads: the sources, then the pinned toolchain's packages.
    pub fn pins(&self, project: &'a Project) -> Result<Vec<&'a Pin>, Problem> {
        let mut pins = Vec::new();
        for selected in &self.components {
            pins.extend(selected.pin(project)?);
        }
        for environment in self.environments()? {
            pins.extend(environment.packages()?.iter().map(|package| &package.pin));
        }
        Ok(pins)
    }
}

pub struct Selected<'a> {
    pub component: &'a Component,
    pub from_host: Option<&'a HostCopy>,
    pub from_pinned: Option<&'a PinnedCopy>,
    /// Indexes of earlier components.
    pub dependencies: Vec<(usize, DependencyKind)>,
    /// Asked for by name or through a set.
    pub is_wanted: bool,
    pub is_named: bool,
}

impl Selected<'_> {
    pub fn pin<'a>(&self, project: &'a Project) -> Result<Option<&'a Pin>, Problem> {
        let Component {
            name, recipe, file, ..
        } = self.component;
        if !self.is_built() {
            return Ok(None);
        }
        if recipe.root().is_some() && !recipe.compiles() {
            let problem = Problem::new(format!(
                "the recipe for `{name}` cannot build it from source"
            ));
            let other = if recipe.host.is_some() {
                "host"
            } else {
                "pinned"
            };
            return Err(problem
                .at(file.line(1))
                .help(format!("use `--compiler {other}`")));
        }
        project.pin(self.component)
    }

    /// False for a component that is taken ready-made.
    pub fn is_built(&self) -> bool {
        self.from_host.is_none() && self.from_pinned.is_none()
    }

    pub fn uses_ninja(&self) -> bool {
        let recipe = &self.component.recipe;
        self.is_built() && (recipe.cmake.is_some() || recipe.meson.is_some())
    }
}

#[derive(Default)]
struct Graph<'a> {
    edges: DiGraph<Selected<'a>, DependencyKind>,
    nodes: HashMap<&'a str, NodeIndex>,
}

impl<'a> Graph<'a> {
    fn node(&mut self, component: &'a Component, compiler: Compiler) -> NodeIndex {
        *self.nodes.entry(&component.name).or_insert_with(|| {
            let from_host = component
                .recipe
                .host
                .as_ref()
                .filter(|_| compiler == Compiler::Host);
            let from_pinned = match compiler {
                Compiler::Pinned => component
                    .recipe
                    .pinned
                    .as_ref()
                    .map(|pinned| pinned.get_ref()),
                Compiler::Host | Compiler::Source => None,
            };
            let dependencies = Vec::new();
            self.edges.add_node(Selected {
                component,
                from_host,
                from_pinned,
                dependencies,
                is_wanted: false,
                is_named: false,
            })
        })
    }

    /// Adds `component` with all that it depends on.
    fn add(
        &mut self,
        project: &'a Project,
        component: &'a Component,
        compiler: Compiler,
    ) -> Result<NodeIndex> {
        let mut next = self.edges.node_count();
        let added = self.node(component, compiler);
        while let Some(selected) = self.edges.node_weight(NodeIndex::new(next)) {
            let (component, is_built) = (selected.component, selected.is_built());
            for (name, kind) in project
                .dependency_names(&component.recipe)
                .filter(|_| is_built)
            {
                let dependency = self.node(project.component(name.get_ref())?, compiler);
                // Runtime dependencies are listed first, and outrank a repeat as a build one.
                if !self.edges.contains_edge(NodeIndex::new(next), dependency) {
                    self.edges.add_edge(NodeIndex::new(next), dependency, kind);
                }
            }
            next += 1;
        }
        Ok(added)
    }

    fn cycle_through(&self, project: &Project, start: NodeIndex) -> Option<Problem> {
        let way_back = |from| astar(&self.edges, from, |node| node == start, |_| 1, |_| 0);
        let (_, way) = self.edges.neighbors(start).filter_map(way_back).min()?;
        let names: Vec<&str> = [&start]
            .into_iter()
            .chain(&way)
            .map(|node| self.edges[*node].component.name.as_str())
            .collect();
        let Component { recipe, file, .. } = self.edges[start].component;
        let listed = recipe
            .depends
            .iter()
            .chain(&recipe.build_depends)
            .find(|name| name.get_ref() == names[1]);
        let problem = Problem::new(format!(
            "the dependencies form a cycle: {}",
            names.join(" -> ")
        ));
        let place = listed
            .or(recipe.toolchain.as_ref())
            .map_or(project.manifest.file.line(1), |name| file.place_of(name));
        Some(problem.at(place).help("remove one of these dependencies"))
    }
}

pub fn select<'a>(project: &'a Project, wanted: &Wanted) -> Result<Selection<'a>> {
    let compiler = wanted.compiler(project);
    let pinned = wanted.toolchain(project)?;
    let mut graph = Graph::default();
    for name in wanted.names {
        let node = graph.add(
            project,
            project.component(name).map_err(Problem::wrong_call)?,
            compiler,
        )?;
        (graph.edges[node].is_wanted, graph.edges[node].is_named) = (true, true);
    }
    let default = ["default".to_owned()];
    let sets = &project.manifest.sets;
    for set in if wanted.names.is_empty() && wanted.sets.is_empty() {
        &default
    } else {
        wanted.sets
    } {
        let unknown = || {
            Problem::new(format!("the manifest has no set `{set}`"))
                .suggest(set, sets.keys())
                .wrong_call()
        };
        for name in sets.get(set).ok_or_else(unknown)? {
            let node = graph.add(project, project.component(name.get_ref())?, compiler)?;
            graph.edges[node].is_wanted = true;
        }
    }
    let is_pinned_ninja =
        |it: &&Component| it.recipe.tool == Some(EngineTool::Ninja) && project.pin(it).is_ok();
    let needs_ninja = wanted.newer_ninja
        && pinned.is_none()
        && graph.edges.node_weights().any(Selected::uses_ninja);
    let ninja = project
        .components
        .values()
        .find(is_pinned_ninja)
        .filter(|_| needs_ninja);
    let ninja = ninja
        .map(|ninja| graph.add(project, ninja, compiler))
        .transpose()?;

    let mut positions = vec![0; graph.edges.node_count()];
    for (position, group) in kosaraju_scc(&graph.edges).into_iter().enumerate() {
        let first = group.iter().min().copied().unwrap_or_default();
        if group.len() > 1 || graph.edges.contains_edge(first, first) {
            bail!(
                graph
                    .cycle_through(project, first)
                    .unwrap_or_else(|| Problem::new("the dependencies form a cycle"))
            );
        }
        positions[first.index()] = position;
    }
    let (nodes, edges) = graph.edges.into_nodes_edges();
    let mut components: Vec<_> = positions
        .iter()
        .zip(nodes.into_iter().map(|node| node.weight))
        .collect();
    for edge in edges {
        components[edge.source().index()]
            .1
            .dependencies
            .push((positions[edge.target().index()], edge.weight));
    }
    components.sort_by_key(|(position, _)| **position);
    Ok(Selection {
        pinned,
        components: components
            .into_iter()
            .map(|(_, selected)| selected)
            .collect(),
        ninja: ninja.map(|node| positions[node.index()]),
    })
}
