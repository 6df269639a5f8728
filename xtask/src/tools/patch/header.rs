//! The text above a patch's diff: a mail as git writes it, Debian's DEP-3 fields, or free text.

const MAIL_FIELDS: [&str; 6] = [
    "from",
    "author",
    "date",
    "subject",
    "description",
    "mime-version",
];
const STATUS_FIELDS: [&str; 3] = ["upstream-status", "applied-upstream", "forwarded"];
const LINK_FIELDS: [&str; 8] = [
    "upstream-status",
    "upstream",
    "upstream-link",
    "applied-upstream",
    "forwarded",
    "link",
    "origin",
    "bug",
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub author: Option<String>,
    pub date: Option<String>,
    pub subject: String,
    /// The rest, with any fields that are not above.
    pub body: String,
}

/// A patch's header and its diff.
pub fn split(patch: &[u8]) -> (&[u8], &[u8]) {
    let lines: Vec<&[u8]> = patch.split_inclusive(|byte| *byte == b'\n').collect();
    let starts = |index: usize, prefix: &str| {
        lines
            .get(index)
            .is_some_and(|it| it.starts_with(prefix.as_bytes()))
    };
    let names_files = |index: usize| starts(index, "--- ") && starts(index + 1, "+++ ");
    let starts_diff = |index: &usize| {
        starts(*index, "diff --git ")
            || names_files(*index)
            || (starts(*index, "diff ") && names_files(index + 1))
            || (starts(*index, "Index: ") && (starts(index + 1, "====") || names_files(index + 1)))
    };
    let first = (0..lines.len()).find(starts_diff).unwrap_or(lines.len());
    patch.split_at(lines[..first].iter().map(|line| line.len()).sum())
}

/// `patch` with another diff. Its header stays, but for a diffstat, which would now be wrong.
pub fn with_diff(patch: &[u8], diff: &[u8]) -> Vec<u8> {
    let mut is_below_rule = false;
    let kept = split(patch)
        .0
        .split_inclusive(|byte| *byte == b'\n')
        .filter(|line| {
            let line = String::from_utf8_lossy(line);
            let is_diffstat = is_below_rule
                && line.starts_with(' ')
                && [" | ", " changed", " mode ", " => "]
                    .iter()
                    .any(|mark| line.contains(mark));
            is_below_rule |= line.trim_end() == "---";
            !is_diffstat
        });
    kept.chain([diff]).collect::<Vec<_>>().concat()
}

fn field(line: &str) -> Option<(String, &str)> {
    let (name, value) = line.split_once(':')?;
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    (is_name && (value.is_empty() || value.starts_with([' ', '\t'])))
        .then(|| (name.to_ascii_lowercase(), value.trim()))
}

impl Header {
    pub fn of(patch: &[u8]) -> Self {
        let text = String::from_utf8_lossy(split(patch).0);
        let all = text.trim_start_matches('\u{feff}').trim_start().lines();
        let mut lines: Vec<&str> = all.take_while(|line| line.trim_end() != "---").collect();
        let is_mail = lines.first().is_some_and(|line| starts_mail(line));
        if is_mail {
            lines.remove(0);
        }
        let mut header = Self::default();
        let top = lines
            .iter()
            .take_while(|line| !line.trim().is_empty())
            .count();
        let has_fields = lines.first().is_some_and(|line| field(line).is_some())
            && lines[..top]
                .iter()
                .filter_map(|line| field(line))
                .any(|(name, _)| MAIL_FIELDS.contains(&&*name));
        let (fields, rest) = lines.split_at(if has_fields { top } else { 0 });
        let (mut body, mut others) = (Vec::<&str>::new(), Vec::<&str>::new());
        for group in fields.chunk_by(|_, next| next.starts_with([' ', '\t'])) {
            let (name, value) = field(group[0]).unwrap_or_default();
            let more = group[1..].iter().map(|line| line.trim());
            let unfolded = decode_words(
                &[value]
                    .into_iter()
                    .chain(more.clone())
                    .collect::<Vec<_>>()
                    .join(" "),
            );
            match name.as_str() {
                "from" | "author" if header.author.is_none() => header.author = Some(unfolded),
                "date" => header.date = Some(unfolded),
                "subject" => header.subject = without_tag(&unfolded).to_owned(),
                "description" => body.extend(
                    [value]
                        .into_iter()
                        .chain(more.map(|line| if line == "." { "" } else { line })),
                ),
                _ if name == "mime-version" || name.starts_with("content-") => {}
                _ => others.extend(group),
            }
        }
        body.extend(rest);
        let mut text = format!("{}\n\n{}", body.join("\n").trim(), others.join("\n"))
            .trim()
            .to_owned();
        if header.subject.is_empty() {
            let (first, more) = text.split_once('\n').unwrap_or((&text, ""));
            header.subject = first.trim_start_matches('#').trim().to_owned();
            text = more.trim().to_owned();
        }
        Self {
            body: text,
            ..header
        }
    }

    pub fn name_and_email(&self) -> Option<(&str, &str)> {
        let author = self.author.as_deref()?;
        let (name, email) = author.split_once('<').unwrap_or((author, ""));
        let email = email.split('>').next()?.trim();
        Some((
            Some(name.trim().trim_matches('"'))
                .filter(|it| !it.is_empty())
                .unwrap_or(email),
            email,
        ))
    }

    /// The value of a line such as `Drop-When: …`. `name` is in lower case.
    pub fn field(&self, name: &str) -> Option<&str> {
        let mut fields = self.body.lines().filter_map(field);
        fields
            .find(|(found, value)| found == name && !value.is_empty())
            .map(|(_, value)| value)
    }

    /// The body's prose, as one line.
    pub fn reason(&self) -> String {
        let is_field = |line: &&str| {
            field(line).is_some_and(|(name, _)| name.contains('-') || LINK_FIELDS.contains(&&*name))
        };
        let prose = self.body.lines().filter(|line| !is_field(line));
        let words = prose.flat_map(|line| {
            line.strip_prefix("Reason:")
                .unwrap_or(line)
                .split_whitespace()
        });
        words.collect::<Vec<_>>().join(" ")
    }

    pub fn link(&self) -> Option<&str> {
        LINK_FIELDS
            .iter()
            .find_map(|name| url_in(self.field(name)?))
    }

    /// Upstream's status without its link.
    pub fn status(&self) -> Option<String> {
        let (name, value) = STATUS_FIELDS
            .iter()
            .find_map(|name| Some((*name, self.field(name)?)))?;
        let words = value
            .split_whitespace()
            .filter(|word| url_in(word).is_none())
            .collect::<Vec<_>>()
            .join(" ");
        Some(match name {
            "forwarded" if words.is_empty() => "Forwarded".to_owned(),
            "forwarded" => format!("Forwarded: {words}"),
            "applied-upstream" => format!("Applied {words}").trim_end().to_owned(),
            _ => words,
        })
    }

    /// A whole patch, in the form that `git am` reads.
    pub fn above(&self, diff: &[u8]) -> Vec<u8> {
        let mut text = String::new();
        for (name, value) in [("From", &self.author), ("Date", &self.date)] {
            text.extend(value.iter().map(|value| format!("{name}: {value}\n")));
        }
        text += &format!("Subject: [PATCH] {}\n\n", self.subject);
        for line in self.body.lines() {
            // A diff that the message quotes would be applied with the real one.
            let is_diff = ["diff -", "---", "+++ ", "@@ -", "Index: "]
                .iter()
                .any(|it| line.starts_with(it));
            text += &format!("{}{line}\n", if is_diff { " " } else { "" });
        }
        [text.as_bytes(), b"---\n", diff].concat()
    }
}

/// Whether this is the line that begins a message in a mailbox: `From SENDER DATE`.
pub fn starts_mail(line: &str) -> bool {
    let is_time = |word: &str| {
        word.matches(':').count() == 2 && word.starts_with(|c: char| c.is_ascii_digit())
    };
    line.starts_with("From ") && line.split_whitespace().skip(2).any(is_time)
}

fn url_in(text: &str) -> Option<&str> {
    let rest = &text[text.find("https://").or_else(|| text.find("http://"))?..];
    Some(
        rest.split_whitespace()
            .next()?
            .trim_end_matches([']', ')', '>', ',', '.']),
    )
}

fn without_tag(subject: &str) -> &str {
    let tagged = subject
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'));
    tagged
        .filter(|(tag, _)| tag.contains("PATCH"))
        .map_or(subject, |(_, rest)| rest.trim_start())
}

/// Reads the `=?UTF-8?q?…?=` words in which git writes names that are not ASCII.
fn decode_words(text: &str) -> String {
    let mut bytes = Vec::new();
    let mut follows_encoded = false;
    for word in text.split(' ') {
        let is_encoded = word
            .get(..10)
            .is_some_and(|start| start.eq_ignore_ascii_case("=?utf-8?q?"));
        let inner = word
            .get(10..)
            .filter(|_| is_encoded)
            .and_then(|rest| rest.strip_suffix("?="));
        if !(follows_encoded && inner.is_some()) {
            bytes.push(b' ');
        }
        follows_encoded = inner.is_some();
        let Some(inner) = inner else {
            bytes.extend(word.bytes());
            continue;
        };
        for (index, part) in inner.replace('_', " ").split('=').enumerate() {
            match part
                .get(..2)
                .filter(|_| index > 0)
                .and_then(|digits| u8::from_str_radix(digits, 16).ok())
            {
                Some(byte) => bytes.extend([byte].into_iter().chain(part.bytes().skip(2))),
                None => bytes.extend(part.bytes()),
            }
        }
    }
    String::from_utf8_lossy(&bytes)
        .trim()
        .replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIFF: &[u8] = b"diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n";

    #[test]
    fn any_header_is_read_and_never_swallows_or_extends_the_diff() {
        let pieces = [
            "From: ",
            "From a Mon Sep 17 00:00:00 2001",
            "Subject: ",
            "[PATCH",
            "]",
            "Description:",
            "\n",
            "\n",
            "\r\n",
            " ",
            "=?UTF-8?q?",
            "=C3",
            "=é",
            "?=",
            "é",
            "<",
            ">",
            "---",
            "--- a\n+++ b\n",
            "Forwarded: ",
            "https://",
            "Index: ",
            "====",
        ];
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..5000 {
            let text: String = (0..random.usize(..14))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            let header = Header::of(text.as_bytes());
            let _ = (
                header.reason(),
                header.link(),
                header.status(),
                header.name_and_email(),
            );
            let written = Header {
                body: text.clone(),
                ..header
            }
            .above(DIFF);
            assert_eq!(split(&written).1, DIFF, "{text:?}");
        }
    }
}
