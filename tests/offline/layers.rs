use std::path::{Path, PathBuf};

use regex::Regex;

fn sources(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

#[test]
fn the_architecture_page_matches_the_imports() {
    let page = std::fs::read_to_string("docs/architecture.md").unwrap();
    let rows = page
        .lines()
        .skip_while(|line| !line.starts_with("| Base"))
        .take_while(|line| !line.is_empty());
    let rows: Vec<&str> = rows.map(|row| row.split('|').nth(2).unwrap()).collect();
    let layer = |module: &str| {
        let module = match module {
            "Error" => "error",
            "State" | "MAX_PROMPT_CHARS" | "normalize_prompt" => "engine",
            "lock" => "platform",
            name if name.starts_with(char::is_uppercase) => "session",
            name => name,
        };
        rows.iter()
            .position(|row| row.contains(&format!("`{module}`")))
            .unwrap_or_else(|| panic!("`{module}` has no layer"))
    };
    let import = Regex::new(r"\bcrate::(\w+|\{[^}]*\})").unwrap();
    for file in sources("src".as_ref()) {
        let module = file.iter().nth(1).unwrap().to_str().unwrap().trim_end_matches(".rs");
        if matches!(module, "lib" | "main") || file.ends_with("drift.rs") {
            continue;
        }
        let text = std::fs::read_to_string(&file).unwrap();
        let code: String =
            text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        for names in import.captures_iter(code.split("#[cfg(test)]mod tests").next().unwrap()) {
            for name in names[1]
                .split(['{', '}', ','])
                .filter_map(|path| path.trim().split("::").next())
                .filter(|name| !name.is_empty())
            {
                assert!(layer(name) <= layer(module), "{} imports {name}", file.display());
            }
        }
    }
}
