//! What every HTTP request has in common, whether it is for a source or for a storage.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

/// All but RFC 3986's unreserved characters and `/`.
const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'/');

/// Escapes a relative path for a URL. `+` is escaped too, since S3 takes a bare one for a space.
pub fn escape_path(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED_IN_PATH).to_string()
}

/// The URL of the relative `path` in the folder `base`. Credentials and the query are kept.
pub fn url_below(base: &Url, path: &str) -> Url {
    let folder = base.path().trim_end_matches('/');
    let mut url = base.clone();
    url.set_path(&format!("{folder}/{}", escape_path(path)));
    url
}
