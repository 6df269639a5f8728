//! Works out the URL of a new version from that of the old one.

/// `url` with the version `new` in place of `old`, if its path or query holds that.
pub fn with_version(url: &str, old: &str, new: &str) -> Option<String> {
    if old.is_empty() {
        return None;
    }
    let (host, path) = url.split_at(path_start(url).unwrap_or(0));

    let mut result = host.to_owned();
    let mut copied = 0;
    for (start, _) in path.match_indices(old) {
        let end = start + old.len();
        // 1.0 is not in 11.0 or in 1.0.5.
        if continues_number(path[..start].chars().rev()) || continues_number(path[end..].chars()) {
            continue;
        }
        result += &path[copied..start];
        result += new;
        copied = end;
    }

    if copied == 0 {
        return None;
    }
    Some(result + &path[copied..])
}

/// Where the path begins in a URL that has a host.
fn path_start(url: &str) -> Option<usize> {
    let host_start = url.find("://")? + "://".len();
    Some(host_start + url[host_start..].find('/')?)
}

/// Whether the characters beside a version, read away from it, are more of a number.
fn continues_number(mut beside: impl Iterator<Item = char>) -> bool {
    let mut next = beside.next();
    if next == Some('.') {
        next = beside.next();
    }
    next.is_some_and(|c| c.is_ascii_digit())
}
