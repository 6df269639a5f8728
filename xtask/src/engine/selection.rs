//! Which components a request covers, in dependency order.

use crate::base::error::Problem;
use crate::base::pin::Pin;
use crate::model::project::pinned::{Environment, PinnedToolchain, TOOLS};
use crate::model::project::recipe::{
    Bootstrap, EngineTool, HostCopy, PinnedCopy, Rebuild, Resources,
};
use crate::model::project::{Component, DependencyKind, Project};
use anyhow::{Result, bail};
use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use std::collections::{BTreeSet, HashMap};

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

/// The components that the user asked for.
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

/// The components that a request covers.
pub struct Selection<'a> {
    /// Each comes after all that it depends on.
    pub components: Vec<Selected<'a>>,
    /// The position of the component that provides Ninja to the others.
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

        let mut names = BTreeSet::from([TOOLS]);
        names.extend(self.components.iter().filter_map(Selected::environment));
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

/// One component in a selection.
pub struct Selected<'a> {
    pub component: &'a Component,
    pub from_host: Option<&'a HostCopy>,
    pub from_pinned: Option<&'a PinnedCopy>,
    /// Its own pinned compilers, if those build it wherever the pinned tools are in use.
    pub bootstrap: Option<&'a Bootstrap>,
    /// Indexes of earlier components.
    pub dependencies: Vec<(usize, DependencyKind)>,
    /// Asked for by name or through a set.
    pub is_wanted: bool,
    pub is_named: bool,
}

impl<'a> Selected<'a> {
    fn new(component: &'a Component, compiler: Compiler) -> Self {
        let recipe = &component.recipe;
        let mut selected = Self {
            component,
            from_host: None,
            from_pinned: None,
            bootstrap: None,
            dependencies: Vec::new(),
            is_wanted: false,
            is_named: false,
        };
        let pinned = recipe.pinned.as_ref().map(|copy| copy.get_ref());
        match compiler {
            Compiler::Host => selected.from_host = recipe.host.as_ref(),
            Compiler::Pinned => selected.from_pinned = pinned,
            Compiler::Source => {
                selected.bootstrap = pinned.and_then(|copy| copy.bootstrap.as_ref())
            }
        }
        selected
    }

    /// The pinned environment that it is taken from, or that bootstraps it.
    pub fn environment(&self) -> Option<&'a str> {
        let copy = self.component.recipe.pinned.as_ref()?.get_ref();
        let is_used = self.from_pinned.is_some() || self.bootstrap.is_some();
        is_used.then_some(&copy.environment)
    }

    /// How its pinned copy takes patches, if it is taken from there and can.
    pub fn rebuild(&self) -> Option<&'a Rebuild> {
        self.from_pinned?.rebuild.as_ref()
    }

    /// What building it takes, or else patching it.
    pub fn resources(&self) -> Resources {
        let rebuilding = self.rebuild().map(|rebuild| rebuild.resources);
        rebuilding.unwrap_or(self.component.recipe.resources)
    }

    /// The pin that it is built or patched from. `None` if it is taken as it is, or has no source.
    pub fn pin<'p>(&self, project: &'p Project) -> Result<Option<&'p Pin>, Problem> {
        let Component {
            name, recipe, file, ..
        } = self.component;
        if self.rebuild().is_some() {
            return project.pin(self.component);
        }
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

    /// Whether building it runs Ninja.
    pub fn uses_ninja(&self) -> bool {
        let recipe = &self.component.recipe;
        self.is_built() && (recipe.cmake.is_some() || recipe.meson.is_some())
    }
}

/// Components, with an edge from each to those that it depends on.
#[derive(Default)]
struct Graph<'a> {
    edges: DiGraph<Selected<'a>, DependencyKind>,
    nodes: HashMap<&'a str, NodeIndex>,
}

impl<'a> Graph<'a> {
    /// The node of `component`, which is added if it is new.
    fn node(&mut self, component: &'a Component, compiler: Compiler) -> NodeIndex {
        let add = || self.edges.add_node(Selected::new(component, compiler));
        *self.nodes.entry(&component.name).or_insert_with(add)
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
        // New nodes go at the end, so this visits each of them once.
        while let Some(selected) = self.edges.node_weight(NodeIndex::new(next)) {
            let node = NodeIndex::new(next);
            next += 1;
            let is_built = selected.is_built();
            let component = selected.component;
            for (name, kind) in project.dependency_names(&component.recipe) {
                let dependency = project.component(name.get_ref())?;
                // What is ready-made brings its libraries, and needs only the other ready-made parts.
                let is_other_part = kind == DependencyKind::Runtime
                    && !Selected::new(dependency, compiler).is_built();
                if !is_built && !is_other_part {
                    continue;
                }

                let dependency = self.node(dependency, compiler);
                // Runtime dependencies are listed first, and outrank a repeat as a build one.
                if !self.edges.contains_edge(node, dependency) {
                    self.edges.add_edge(node, dependency, kind);
                }
            }
        }
        Ok(added)
    }

    /// Adds the components that were asked for, by name or through a set.
    fn add_wanted(&mut self, project: &'a Project, wanted: &Wanted) -> Result<()> {
        let compiler = wanted.compiler(project);
        for name in wanted.names {
            let component = project.component(name).map_err(Problem::usage_error)?;
            let node = self.add(project, component, compiler)?;
            self.edges[node].is_wanted = true;
            self.edges[node].is_named = true;
        }

        let default = ["default".to_owned()];
        let is_unspecified = wanted.names.is_empty() && wanted.sets.is_empty();
        let wanted_sets = if is_unspecified {
            &default
        } else {
            wanted.sets
        };
        let sets = &project.manifest.sets;
        for set in wanted_sets {
            let Some(members) = sets.get(set) else {
                let problem = Problem::new(format!("the manifest has no set `{set}`"));
                bail!(problem.suggest(set, sets.keys()).usage_error());
            };
            for name in &members.components {
                let node = self.add(project, project.component(name.get_ref())?, compiler)?;
                self.edges[node].is_wanted = true;
            }
        }
        Ok(())
    }

    /// For each node, its place in an order that has dependencies first. Fails on a cycle.
    fn positions(&self, project: &Project) -> Result<Vec<usize>> {
        let mut positions = vec![0; self.edges.node_count()];
        for (position, group) in kosaraju_scc(&self.edges).into_iter().enumerate() {
            let first = group.iter().min().copied().unwrap_or_default();
            if group.len() > 1 || self.edges.contains_edge(first, first) {
                let cycle = self.cycle_through(project, first);
                bail!(cycle.unwrap_or_else(|| Problem::new("the dependencies form a cycle")));
            }
            positions[first.index()] = position;
        }
        Ok(positions)
    }

    /// The components in the order of `positions`, each with its dependencies.
    fn into_sorted(self, positions: &[usize]) -> Vec<Selected<'a>> {
        let (mut nodes, edges) = self.edges.into_nodes_edges();
        for edge in edges {
            let dependent = &mut nodes[edge.source().index()].weight;
            dependent
                .dependencies
                .push((positions[edge.target().index()], edge.weight));
        }

        let mut placed: Vec<_> = positions.iter().zip(nodes).collect();
        placed.sort_by_key(|(position, _)| **position);
        placed.into_iter().map(|(_, node)| node.weight).collect()
    }

    /// The error for the shortest cycle through `start`.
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

/// The wanted components and all that they depend on.
pub fn select<'a>(project: &'a Project, wanted: &Wanted) -> Result<Selection<'a>> {
    let pinned = wanted.toolchain(project)?;
    let mut graph = Graph::default();
    graph.add_wanted(project, wanted)?;

    // The pinned toolchain brings a Ninja of its own.
    let needs_ninja = wanted.newer_ninja
        && pinned.is_none()
        && graph.edges.node_weights().any(Selected::uses_ninja);
    let mut ninja = None;
    if needs_ninja && let Some(component) = buildable_ninja(project) {
        ninja = Some(graph.add(project, component, wanted.compiler(project))?);
    }

    let positions = graph.positions(project)?;
    Ok(Selection {
        components: graph.into_sorted(&positions),
        ninja: ninja.map(|node| positions[node.index()]),
        pinned,
    })
}

/// The component that provides Ninja, if the root has one and the manifest has its source.
fn buildable_ninja(project: &Project) -> Option<&Component> {
    project.components.values().find(|component| {
        component.recipe.tool == Some(EngineTool::Ninja) && project.pin(component).is_ok()
    })
}
