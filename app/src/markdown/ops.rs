//! A document as a flat list of DOM operations.

use std::fmt::Write;

use crate::widgets::Escaped;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Op {
    /// Names are `'static`, so that the input text cannot supply them.
    Open {
        name: &'static str,
        attributes: Vec<(&'static str, String)>,
    },
    Text(String),
    Close,
}

pub fn to_html(ops: &[Op]) -> String {
    let mut html = String::new();
    let mut open_elements = Vec::new();
    for op in ops {
        match op {
            Op::Open { name, attributes } => {
                open_elements.push(*name);
                html.extend(["<", name]);
                for (attribute, value) in attributes {
                    let _ = write!(html, " {attribute}=\"{}\"", Escaped(value));
                }
                html.push('>');
            }
            Op::Text(text) => _ = write!(html, "{}", Escaped(text)),
            Op::Close => match open_elements.pop() {
                Some("br" | "hr") | None => {}
                Some(name) => html.extend(["</", name, ">"]),
            },
        }
    }
    html
}
