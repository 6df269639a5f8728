//! Roots on top of roots, releases side by side, git sources and script recipes.
