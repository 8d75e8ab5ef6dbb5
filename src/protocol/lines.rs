//! The one reader of line-based files: rollouts, recordings, asciicasts and exec streams.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::Path;

/// The longest line that is read, 256 MiB. A longer one is reported and skipped.
pub const MAX_LINE_BYTES: usize = 256 << 20;

/// A line that is not blank, without its line ending or byte order mark.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    /// Counted from 1, blank lines included.
    pub number: u64,
    /// The line's text.
    pub text: String,
}

/// Why a line could not be read. Reading can go on after any of these but [`LineError::Io`].
#[derive(Debug, thiserror::Error)]
pub enum LineError {
    /// The line is longer than the limit.
    #[error("line {number} is longer than {limit} bytes")]
    TooLong {
        /// The line's number.
        number: u64,
        /// The limit in force.
        limit: usize,
    },
    /// The line is not UTF-8.
    #[error("line {number} is not UTF-8 text")]
    NotText {
        /// The line's number.
        number: u64,
    },
    /// The reader failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Splits a stream into lines, in memory bounded by the longest one.
///
/// As an iterator it takes the end of input for the end of the last line. For a file that is still
/// being written, [`Lines::next_complete`] keeps an unfinished line until the rest arrives.
#[derive(Debug)]
pub struct Lines<R> {
    reader: R,
    /// `None` while the rest of an oversized line is passed over.
    partial: Option<Vec<u8>>,
    number: u64,
    limit: usize,
}

impl<R: BufRead> Lines<R> {
    /// Reads lines of up to [`MAX_LINE_BYTES`].
    pub fn new(reader: R) -> Self {
        Self::with_limit(reader, MAX_LINE_BYTES)
    }

    /// Reads lines of up to `limit` bytes.
    pub fn with_limit(reader: R, limit: usize) -> Self {
        Self { reader, partial: Some(Vec::new()), number: 1, limit }
    }

    /// The underlying reader.
    pub fn get_mut(&mut self) -> &mut R {
        &mut self.reader
    }

    /// The next line that has its line ending, or `None` if there is none yet.
    pub fn next_complete(&mut self) -> Option<Result<Line, LineError>> {
        loop {
            let available = match self.reader.fill_buf() {
                Ok([]) => return None,
                Ok(available) => available,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Some(Err(error.into())),
            };
            let end = memchr::memchr(b'\n', available);
            let piece = &available[..end.unwrap_or(available.len())];
            if let Some(partial) = &mut self.partial {
                if partial.len() + piece.len() > self.limit {
                    self.partial = None;
                    return Some(Err(LineError::TooLong {
                        number: self.number,
                        limit: self.limit,
                    }));
                }
                partial.extend_from_slice(piece);
            }
            let used = piece.len() + usize::from(end.is_some());
            self.reader.consume(used);
            if end.is_some()
                && let Some(line) = self.end_line()
            {
                return Some(line);
            }
        }
    }

    fn end_line(&mut self) -> Option<Result<Line, LineError>> {
        let number = self.number;
        self.number += 1;
        let Ok(mut text) = String::from_utf8(self.partial.replace(Vec::new())?) else {
            return Some(Err(LineError::NotText { number }));
        };
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        text.truncate(text.trim_end_matches('\r').len());
        (!text.trim_start().is_empty()).then_some(Ok(Line { number, text }))
    }
}

impl<R: BufRead> Iterator for Lines<R> {
    type Item = Result<Line, LineError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_complete().or_else(|| self.end_line())
    }
}

pub(crate) fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "zst")
}

/// The bytes of a file, decompressed if it is named `*.zst`.
pub(crate) fn contents(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    let file = File::open(path)?;
    Ok(if is_compressed(path) { Box::new(zstd::Decoder::new(file)?) } else { Box::new(file) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8], limit: usize, buffer: usize) -> Vec<String> {
        Lines::with_limit(io::BufReader::with_capacity(buffer, bytes), limit)
            .map(|line| line.map_or_else(|e| e.to_string(), |l| format!("{} {}", l.number, l.text)))
            .collect()
    }

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        for buffer in 1..20 {
            let lines = read("\u{feff}a\r\n\r\n  \né\nlast".as_bytes(), 99, buffer);
            assert_eq!(lines, ["1 a", "4 é", "5 last"]);
        }
    }

    #[test]
    fn a_bad_line_is_reported_once_and_the_rest_still_comes() {
        for buffer in 1..20 {
            assert_eq!(
                read(b"0123456789\n\xff\nok\n", 4, buffer),
                ["line 1 is longer than 4 bytes", "line 2 is not UTF-8 text", "3 ok"]
            );
        }
    }
}
