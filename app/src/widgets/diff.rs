//! Unified diffs.

use intent::Diff;
use leptos::prelude::*;

use super::format::Escaped;

#[component]
pub fn Diffs(diffs: Vec<Diff>) -> impl IntoView {
    diffs.into_iter().map(|diff| view! { <FileDiff diff /> }).collect_view()
}

#[component]
fn FileDiff(diff: Diff) -> impl IntoView {
    let mut html = String::new();
    let (mut inserted, mut deleted) = (0, 0);
    for line in diff.patch.split_inclusive('\n') {
        let (class, count) = match line.as_bytes().first() {
            Some(b'+') => ("inserted", &mut inserted),
            Some(b'-') => ("deleted", &mut deleted),
            Some(b'@') => ("comment", &mut 0),
            _ => ("", &mut 0),
        };
        *count += 1;
        html += &format!("<span class=\"line {class}\">{}</span>", Escaped(line));
    }
    view! {
        <figure class="diff">
            <figcaption>
                <span class="path">{diff.path}</span>
                <span class="inserted">{format!("+{inserted}")}</span>
                <span class="deleted">{format!("−{deleted}")}</span>
            </figcaption>
            <pre tabindex="0">
                <code inner_html=html></code>
            </pre>
        </figure>
    }
}
