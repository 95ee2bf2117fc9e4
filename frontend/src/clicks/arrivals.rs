//! Tracks which of the dock's controls have just appeared or moved. A touch screen reports no position before a press,
//! so the layout is the only evidence that a first touch was aimed at something else.

use std::mem;

use gloo_timers::callback::Timeout;
use leptos::prelude::document;
use wasm_bindgen::JsCast;
use web_sys::{Element, Node};

/// Edit and Delete are exempt, because they can be undone.
const DOCK_CONTROLS: &str = ":is(.cards, .strip) .button:not([aria-label=Edit], [aria-label=Delete])";
/// Less than the time that it takes to see a control, aim at it and touch it.
const REACTION_MILLIS: u32 = 400;

#[derive(Default)]
pub struct ArrivalTracker {
    positions: Vec<ControlPosition>,
}

struct ControlPosition {
    control: Element,
    center: (f64, f64),
    /// Set for [`REACTION_MILLIS`] after the control has arrived at `center`.
    arrival_timeout: Option<Timeout>,
}

impl ArrivalTracker {
    /// Returns the controls that have arrived since the last call, and calls `on_timeout` for each of them after
    /// [`REACTION_MILLIS`]. Movement within `exempt_area` was caused by the user, and is not an arrival.
    pub fn measure_controls(&mut self, exempt_area: Option<&Node>, on_timeout: fn(Element)) -> Vec<Element> {
        let mut old_positions = mem::take(&mut self.positions);
        let mut arrived_controls = Vec::new();
        let Ok(nodes) = document().query_selector_all(DOCK_CONTROLS) else { return arrived_controls };
        for node in (0..nodes.length()).filter_map(|index| nodes.item(index)) {
            let control: Element = node.unchecked_into();
            let rect = control.get_bounding_client_rect();
            let center = (rect.x() + rect.width() / 2.0, rect.y() + rect.height() / 2.0);
            let old_position = old_positions.iter_mut().find(|position| position.control == control);
            let covers_old_center = old_position.as_ref().is_some_and(|ControlPosition { center: (x, y), .. }| {
                (x - center.0).abs() <= rect.width() / 2.0 && (y - center.1).abs() <= rect.height() / 2.0
            });
            let arrival_timeout = if covers_old_center || exempt_area.is_some_and(|area| area.contains(Some(&control)))
            {
                old_position.and_then(|position| position.arrival_timeout.take())
            } else {
                arrived_controls.push(control.clone());
                let control = control.clone();
                Some(Timeout::new(REACTION_MILLIS, move || on_timeout(control)))
            };
            self.positions.push(ControlPosition { control, center, arrival_timeout });
        }
        arrived_controls
    }

    pub fn has_just_arrived(&self, control: &Element) -> bool {
        self.positions.iter().any(|position| position.control == *control && position.arrival_timeout.is_some())
    }

    pub fn end_arrival(&mut self, control: &Element) {
        if let Some(position) = self.positions.iter_mut().find(|position| position.control == *control) {
            position.arrival_timeout = None;
        }
    }
}
