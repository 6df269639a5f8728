//! How many jobs of the running steps fit in memory together, whichever of them are links.

/// The memory that one step's jobs take.
#[derive(Clone, Copy)]
pub struct Appetite {
    pub compile: u64,
    pub links: Links,
}

/// The memory that each of a step's links takes, and how many can run at once.
#[derive(Clone, Copy, Default)]
pub struct Links {
    pub each: u64,
    pub at_once: usize,
}

/// The most jobs, from 1 to `limit`, that fit in `memory` even if they are the largest of `steps`.
///
/// A job token does not say what it is used for, so the worst mix is the only safe one to count.
pub fn most_jobs(steps: &[Appetite], memory: u64, limit: usize) -> usize {
    let compile = steps.iter().map(|step| step.compile).max().unwrap_or(0);
    let mut jobs = vec![compile; limit];
    for Appetite { links, .. } in steps {
        if links.each > compile {
            jobs.extend(std::iter::repeat_n(links.each, links.at_once.min(limit)));
        }
    }
    jobs.sort_unstable();

    let mut used: u64 = 0;
    let fitting = jobs.iter().rev().take(limit).take_while(|job| {
        used = used.saturating_add(**job);
        used <= memory
    });
    fitting.count().max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(compile: u64, each: u64, at_once: usize) -> Appetite {
        let links = Links { each, at_once };
        Appetite { compile, links }
    }

    #[test]
    fn links_of_all_steps_count_and_compiles_fill_the_rest() {
        assert_eq!(most_jobs(&[], 100, 64), 64);
        assert_eq!(most_jobs(&[step(10, 0, 0)], 100, 64), 10);
        assert_eq!(most_jobs(&[step(2, 40, 1)], 100, 64), 31);
        assert_eq!(most_jobs(&[step(2, 40, 1), step(5, 40, 1)], 100, 64), 6);
        assert_eq!(most_jobs(&[step(2, 40, 1); 3], 100, 64), 2);
        assert_eq!(most_jobs(&[step(2, 30, usize::MAX)], 100, 64), 3);
        assert_eq!(most_jobs(&[step(2, u64::MAX, 2)], 100, 64), 1);
    }
}
