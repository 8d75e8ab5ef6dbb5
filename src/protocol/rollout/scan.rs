//! Single fields of a line, found without parsing it.

use std::ops::Range;

use serde_json::{Deserializer, Value};

/// The first string that has this key, and where it lies. `json` may be cut short.
///
/// A quote inside a string is escaped, so text that quotes the key is never taken for it.
pub(crate) fn string_field(json: &[u8], quoted_key: &str) -> Option<(Range<usize>, String)> {
    memchr::memmem::find_iter(json, quoted_key).find_map(|at| {
        let value = json[at + quoted_key.len()..].trim_ascii_start().strip_prefix(b":")?;
        let start = json.len() - value.len();
        let mut strings = Deserializer::from_slice(value).into_iter::<String>();
        let text = strings.next()?.ok()?;
        Some((start..start + strings.byte_offset(), text))
    })
}

/// Releases up to 0.144 record the git remote with its password or token. Says if there was one.
pub(super) fn strip_credentials(line: &mut String) -> bool {
    let Some((place, url)) = string_field(line.as_bytes(), "\"repository_url\"") else {
        return false;
    };
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    // The last `@`, wherever it is: git takes passwords that no URL parser would.
    let rest = match rest.rsplit_once('@') {
        Some((user, place)) if user != "git" => place,
        _ => rest,
    };
    let clean = format!("{scheme}{}", rest.split(['?', '#']).next().unwrap_or_default());
    let changed = clean != url;
    if changed {
        line.replace_range(place, &Value::String(clean).to_string());
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_keeps_its_place_and_loses_its_secrets() {
        for (url, clean) in [
            ("https://me:pw@example.com/a.git", "https://example.com/a.git"),
            ("https://token@example.com/a.git", "https://example.com/a.git"),
            ("https://me:p/w@d@example.com/a.git", "https://example.com/a.git"),
            ("https://example.com/a.git?token=pw", "https://example.com/a.git"),
            ("me:pw@example.com:a.git", "example.com:a.git"),
            ("git@example.com:a.git", "git@example.com:a.git"),
        ] {
            let mut line = format!(r#"{{"repository_url" :"{url}","a":1}}"#);
            assert_eq!(strip_credentials(&mut line), url != clean);
            assert_eq!(line, format!(r#"{{"repository_url" :"{clean}","a":1}}"#));
        }
    }

    #[test]
    fn a_field_is_found_in_a_cut_line_and_not_in_quoted_text() {
        let json = br#"{"a":"\"cwd\":\"/no\"","b":"cwd","cwd": "/a\"b","c":"cut"#;
        assert_eq!(string_field(json, "\"cwd\"").unwrap().1, "/a\"b");
    }
}
