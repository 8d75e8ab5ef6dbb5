//! The commands of a script.
//!
//! The grammar gives the structure, but it is laxer than a shell about what lies between tokens.
//! So a script is plain only if each of its bytes is also accounted for here.

use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::word;

const MAX_BYTES: usize = 64 * 1024;
const TOO_LONG: &str = "more than 64 KiB of text";
const UNCLEAR: &str = "syntax that is wrong or unclear";

/// A script, as far as it can be known without running it.
#[derive(Debug, Default)]
pub(crate) struct Script {
    /// The words of each simple command, never none. They are exactly what
    /// runs if there is no obstacle, and a guess that errs towards too many commands otherwise.
    pub commands: Vec<Vec<String>>,
    /// The first thing that is not a literal word, a comment, `&&`, `||`, `|`, `;` or a line break.
    pub obstacle: Option<&'static str>,
}

impl Script {
    pub fn parse(text: &str) -> Self {
        let mut reader = Reader { text, script: Self::default(), at: 0, last: Token::Operator };
        if text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')) {
            reader.obstruct("a control character");
        }
        let read = tree(text).and_then(|tree| {
            reader.read(&tree);
            if tree.root_node().has_error() { Err(UNCLEAR) } else { Ok(()) }
        });
        let mut script = reader.script;
        script.obstacle = script.obstacle.or(read.err());
        let misread = |obstacle| {
            read.is_err() || obstacle == UNCLEAR || text.contains("<<") || text.contains("\\\n")
        };
        if script.obstacle.is_some_and(misread) {
            script.commands.extend(rough_commands(text));
        }
        script
    }
}

fn tree(text: &str) -> Result<Tree, &'static str> {
    if text.len() > MAX_BYTES {
        return Err(TOO_LONG);
    }
    // The grammar's C scanner indexes a table by code point, and overruns its state on nested
    // here-documents. It gets a copy of the same length that has neither.
    let masked = text.replace("<<", "< ");
    let masked: Vec<u8> = masked.bytes().map(|b| if b.is_ascii() { b } else { b'x' }).collect();

    // Some inputs make the grammar quadratic, so its steps and its reading are both rationed.
    const CHUNK: usize = 64;
    let mut steps = 100 + text.len() / 4;
    let mut reads = 1000 + text.len() * 2;
    let mut step = |_: &ParseState| {
        steps = steps.saturating_sub(1);
        if steps == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let mut read = |at: usize, _| {
        reads = reads.saturating_sub(1);
        let rest = masked.get(at..).filter(|_| reads > 0).unwrap_or_default();
        &rest[..rest.len().min(CHUNK)]
    };
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar fits the parser");
    let options = ParseOptions::new().progress_callback(&mut step);
    let tree = parser.parse_with_options(&mut read, None, Some(options));
    tree.filter(|_| reads > 0).ok_or("more structure than can be parsed quickly")
}

/// Splits at every operator, quoted or not, for text that the grammar may have misread.
fn rough_commands(text: &str) -> Vec<Vec<String>> {
    let before_program = |word: &&str| {
        word.contains('=')
            || matches!(*word, "if" | "then" | "elif" | "else" | "while" | "until" | "do")
            || matches!(*word, "!" | "{")
    };
    let words = |part: &str| -> Vec<String> {
        part.split_whitespace().skip_while(before_program).map(word::guess).collect()
    };
    let text = text.replace("\\\n", "");
    let parts = text.split(['\n', ';', '&', '|', '(', ')', '`']);
    parts.map(words).filter(|words| !words.is_empty()).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Program,
    Argument,
    Operator,
    Comment,
    End,
}

struct Reader<'a> {
    text: &'a str,
    script: Script,
    /// Where the last token ended.
    at: usize,
    last: Token,
}

impl Reader<'_> {
    fn obstruct(&mut self, obstacle: &'static str) {
        self.script.obstacle.get_or_insert(obstacle);
    }

    /// Visits every node in order, without recursion.
    fn read(&mut self, tree: &Tree) {
        let mut cursor = tree.walk();
        loop {
            self.visit(cursor.node());
            if cursor.goto_first_child() {
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return self.token(Token::End, self.text.len()..self.text.len());
                }
            }
        }
    }

    fn visit(&mut self, node: Node) {
        let obstacle = match node.kind() {
            "program" | "list" | "pipeline" => return,
            "command" => return self.command(node),
            "&&" | "||" | "|" | ";" => return self.token(Token::Operator, node.byte_range()),
            "comment" => return self.token(Token::Comment, node.byte_range()),
            // A part of a word, which has been read whole.
            _ if node.end_byte() <= self.at => return,
            "&" => "a background job",
            "redirected_statement" | "|&" => "a redirect",
            "variable_assignment" | "variable_assignments" => "an assignment",
            "ERROR" => UNCLEAR,
            _ => "a compound command",
        };
        self.obstruct(obstacle);
    }

    fn command(&mut self, node: Node) {
        let mut words = Vec::new();
        for child in node.children(&mut node.walk()) {
            match child.kind() {
                "variable_assignment" => self.obstruct("an assignment"),
                "file_redirect" | "herestring_redirect" => self.obstruct("a redirect"),
                _ => {
                    let token = if words.is_empty() { Token::Program } else { Token::Argument };
                    self.token(token, child.byte_range());
                    words.push(self.word(child.byte_range()));
                }
            }
        }
        if !words.is_empty() {
            self.script.commands.push(words);
        }
    }

    fn word(&mut self, range: Range<usize>) -> String {
        let text = self.text.get(range).filter(|text| !text.is_empty());
        text.ok_or(UNCLEAR).and_then(word::literal).unwrap_or_else(|obstacle| {
            self.obstruct(obstacle);
            // Substitutions nest, so a whole copy at each level would be quadratic.
            let text = text.unwrap_or_default();
            word::guess(&text[..text.floor_char_boundary(1024)])
        })
    }

    /// Checks that a shell, too, would see this token start here.
    fn token(&mut self, token: Token, range: Range<usize>) {
        if self.script.obstacle.is_some() {
            return;
        }
        let gap = self.text.get(self.at..range.start).map(|gap| gap.replace("\\\n", ""));
        let fits = gap.is_some_and(|gap| {
            let breaks = gap.contains('\n');
            let after_word = matches!(self.last, Token::Program | Token::Argument);
            gap.chars().all(|c| matches!(c, ' ' | '\t' | '\n'))
                && match token {
                    Token::Program => breaks || self.last == Token::Operator,
                    Token::Argument => after_word && !breaks && !gap.is_empty(),
                    Token::Operator => after_word && !breaks,
                    Token::Comment => !after_word || !gap.is_empty(),
                    Token::End => true,
                }
        });
        if !fits {
            self.obstruct(UNCLEAR);
        }
        (self.at, self.last) = (range.end, token);
    }
}
