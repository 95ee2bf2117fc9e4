//! Applies a [`Patch`] to the DOM. Nodes outside the patch are untouched, which preserves a selection in them.

use std::mem;

use leptos::{
    prelude::document,
    wasm_bindgen::{JsCast, JsValue},
};
use web_sys::{Node, Text};

use super::{ops::Op, stream::Patch};

/// Returns whether a top-level block may have been added. Such a block is a child of `root` or of a batch.
pub fn apply_patch(root: &Node, patch: &Patch) -> Result<bool, JsValue> {
    let get_last_child = |node: &Node| node.last_child().ok_or(JsValue::NULL);
    let mut ancestors = Vec::new();
    let mut parent = root.clone();
    for (depth, &child_count) in patch.removals.iter().enumerate() {
        if depth > 0 {
            let child = get_last_child(&parent)?;
            ancestors.push(mem::replace(&mut parent, child));
        }
        for _ in 0..child_count {
            parent.remove_child(&get_last_child(&parent)?)?;
        }
    }
    if !patch.appended_text.is_empty() {
        get_last_child(&parent)?.unchecked_into::<Text>().append_data(patch.appended_text)?;
    }
    let mut has_new_block = false;
    for op in patch.ops {
        match op {
            Op::Open { name, attributes } => {
                let element = document().create_element(name)?;
                attributes.iter().try_for_each(|(attribute, value)| element.set_attribute(attribute, value))?;
                parent.append_child(&element)?;
                has_new_block |= ancestors.len() <= 1;
                ancestors.push(mem::replace(&mut parent, element.into()));
            }
            Op::Text(text) => _ = parent.append_child(&document().create_text_node(text))?,
            Op::Close => parent = ancestors.pop().ok_or(JsValue::NULL)?,
        }
    }
    Ok(has_new_block)
}
