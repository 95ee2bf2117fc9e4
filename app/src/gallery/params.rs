//! The gallery's state, all of which is in its URL: `/gallery/held?width=390&theme=dark&step=12`.

use leptos_router::params::ParamsMap;

use super::scenes::find_scene;
use crate::state::Theme;

pub const WIDTHS: [(u16, &str); 4] = [(320, "320"), (390, "390"), (768, "768"), (1280, "1280")];
const DEFAULT_WIDTH: u16 = 768;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GalleryParams {
    pub scene: &'static str,
    pub width: u16,
    pub theme: Theme,
    /// How many of the scene's events are applied. `None` means all of them.
    pub step: Option<usize>,
}

impl GalleryParams {
    /// A missing or unknown value gets its default.
    pub fn from_route(slug: &str, query: &ParamsMap) -> Self {
        let width = WIDTHS.into_iter().find(|(_, label)| query.get_str("width") == Some(label));
        let theme = Theme::OPTIONS.into_iter().find(|(theme, _)| query.get_str("theme") == Some(theme.as_str()));
        Self {
            scene: find_scene(slug.trim_matches('/')).slug,
            width: width.map_or(DEFAULT_WIDTH, |(width, _)| width),
            theme: theme.map_or_default(|(theme, _)| theme),
            step: query.get_str("step").and_then(|step| step.parse().ok()),
        }
    }

    pub fn to_url(self) -> String {
        let pairs = [
            (self.width != DEFAULT_WIDTH).then(|| format!("width={}", self.width)),
            (self.theme != Theme::System).then(|| format!("theme={}", self.theme.as_str())),
            self.step.map(|step| format!("step={step}")),
        ];
        let query = pairs.into_iter().flatten().collect::<Vec<_>>().join("&");
        format!("/gallery/{}{}{query}", self.scene, if query.is_empty() { "" } else { "?" })
    }
}

#[cfg(test)]
mod tests {
    use leptos_router::location::RequestUrl;

    use super::*;

    fn parse_url(url: &str) -> GalleryParams {
        let url = RequestUrl::new(url).parse().unwrap();
        GalleryParams::from_route(url.path().trim_prefix("/gallery"), url.search_params())
    }

    #[test]
    fn params_round_trip_through_url() {
        let url = "/gallery/held-paused?width=390&theme=dark&step=3";
        assert_eq!(parse_url(url).to_url(), url);
    }

    #[test]
    fn unknown_values_get_defaults() {
        assert_eq!(parse_url("/gallery/nothing?width=7&theme=pink&step=x"), parse_url("/gallery"));
    }
}
