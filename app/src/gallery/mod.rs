//! The route `/gallery`: every state of the conversation, rendered by the real components from real events.

mod agent_scenes;
mod controller;
mod fake_session;
mod fixtures;
mod params;
mod scene;
mod scenes;

use icondata_lu::{LuChevronLeft, LuChevronRight};
use leptos::prelude::*;
use leptos_meta::Title;
use leptos_router::{
    NavigateOptions,
    components::A,
    hooks::{use_location, use_navigate, use_params_map},
};

use self::{
    controller::{SceneController, SceneConversation},
    params::{GalleryParams, WIDTHS},
    scene::Scene,
    scenes::{GROUPS, Group, find_scene},
};
use crate::{
    state::Theme,
    widgets::{Brand, Button, ButtonVariant, Keyed, RadioGroup},
};

#[component]
pub fn Gallery() -> impl IntoView {
    let path_params = use_params_map();
    let query = use_location().query;
    let params = Memo::new(move |_| {
        GalleryParams::from_route(path_params.read().get_str("scene").unwrap_or_default(), &query.read())
    });
    let render_link = move |scene: &'static Scene| {
        let get_url = move || GalleryParams { scene: scene.slug, step: None, ..params.get() }.to_url();
        view! {
            <li>
                <A href=get_url attr:class="entry">
                    {scene.title}
                </A>
            </li>
        }
    };
    let render_group = move |group: &'static Group| {
        view! {
            <p class="heading">{group.title}</p>
            <ul>{group.scenes.iter().map(render_link).collect_view()}</ul>
        }
    };
    view! {
        <Title text="Gallery" />
        <div class="gallery" data-theme=move || params.get().theme.as_str()>
            <nav class="sidebar" aria-label="States">
                <header>
                    <a href="/" rel="external">
                        <Brand />
                    </a>
                </header>
                <div class="listing">{GROUPS.iter().map(render_group).collect_view()}</div>
            </nav>
            <main>
                <Keyed key=move || params.get().scene.to_owned()>
                    <SceneViewer scene=find_scene(params.get().scene) params />
                </Keyed>
            </main>
        </div>
    }
}

#[component]
fn SceneViewer(scene: &'static Scene, params: Memo<GalleryParams>) -> impl IntoView {
    let controller = SceneController::new(scene, params.get_untracked().step);
    // The history entry is replaced, so that dragging the slider does not add an entry for each step.
    let set_params = move |params: GalleryParams| {
        use_navigate()(&params.to_url(), NavigateOptions { replace: true, scroll: false, ..Default::default() });
    };
    let seek_to_step = move |step: usize| {
        controller.seek_to_step(step);
        set_params(GalleryParams { step: Some(controller.step.get()), ..params.get() });
    };
    let format_step = move || controller.step.get().to_string();
    let caption = Signal::derive(move || controller.format_caption());
    view! {
        <header class="switches">
            <h1>{scene.title}</h1>
            <RadioGroup
                name="Width"
                options=&WIDTHS
                value=move || params.get().width
                on_change=move |width| set_params(GalleryParams { width, ..params.get() })
            />
            <RadioGroup
                name="Theme"
                options=&Theme::OPTIONS
                value=move || params.get().theme
                on_change=move |theme| set_params(GalleryParams { theme, ..params.get() })
            />
        </header>
        <div class="scrubber">
            <Button
                variant=ButtonVariant::Icon
                icon=LuChevronLeft
                label="Previous event"
                on_click=move || seek_to_step(controller.step.get().saturating_sub(1))
            />
            <Button
                variant=ButtonVariant::Icon
                icon=LuChevronRight
                label="Next event"
                on_click=move || seek_to_step(controller.step.get() + 1)
            />
            <input
                type="range"
                aria-label="Event"
                min="0"
                max=move || controller.count_events().to_string()
                value=format_step
                prop:value=format_step
                on:input=move |event| seek_to_step(event_target_value(&event).parse().unwrap_or(0))
            />
            <output>{caption}</output>
        </div>
        <div class="floor">
            <div class="stage screen" style=move || format!("width: {}px", params.get().width)>
                <SceneConversation controller />
            </div>
        </div>
    }
}
