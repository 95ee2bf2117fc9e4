//! Cancels a click that was meant for another control. Otherwise a layout change could make one gesture delete two
//! messages, stop a run, or allow a command that the user has not seen.
//!
//! The guard records which control is at the pointer's position. If that changes while the pointer does not move,
//! guarded controls ignore clicks until [`BLOCK_MILLIS`] have passed or the pointer moves. Keyboard input is exempt.
//! On a touch screen, a control that has just arrived ignores a first touch too.

mod arrivals;

use std::{cell::RefCell, mem};

use app::{TEMPORARILY_DISABLED, is_touch_screen};
use gloo_events::{EventListener, EventListenerOptions, EventListenerPhase};
use gloo_timers::callback::{Interval, Timeout};
use leptos::prelude::document;
use wasm_bindgen::JsCast;
use web_sys::{Element, Event, MouseEvent, Node, PointerEvent};

use self::arrivals::ArrivalTracker;
use crate::mutations::observe_mutations;

const CONTROLS: &str = "button, summary";
/// The buttons that act on a run, a request or a waiting message, and those that delete data.
const GUARDED_CONTROLS: &str =
    ":is(.cards, .strip, .unplaced, .ending, .turn-heading, [data-kind=steer]) .button, .button.danger";
/// Stop and the submit buttons appear as a result of typing, so they ignore only the repeat of a recent press.
const COMPOSER_CONTROLS: &str = ":is(.stop, .verbs) .button";
const STOP_CONTROL: &str = ".stop .button";
const BLOCK_MILLIS: u32 = 1000;
/// Stop is the emergency control, so it is blocked only for the interval of a double click.
const STOP_BLOCK_MILLIS: u32 = 500;
/// A touch screen reports no hover, so the position of a press is polled for this long.
const POLL_DURATION_MILLIS: u32 = 2000;
const POLL_INTERVAL_MILLIS: u32 = 16;
/// A pointer within this distance of its recorded position has not moved.
const MOUSE_TOLERANCE_PIXELS: f32 = 8.0;
const TOUCH_TOLERANCE_PIXELS: f32 = 20.0;

thread_local! {
    static GUARD: RefCell<ClickGuard> = RefCell::default();
}

#[derive(Default)]
struct ClickGuard {
    position: Option<(f32, f32)>,
    is_touch: bool,
    /// The control that was last seen at `position`.
    control: Option<Element>,
    /// Set while `control` ignores clicks.
    block_timeout: Option<Timeout>,
    /// Set after a press, until [`POLL_DURATION_MILLIS`] have passed or the user types.
    poll_timers: Option<(Interval, Timeout)>,
    /// The target of the last click that was not a repeat.
    first_click_control: Option<Element>,
    /// Key input ends a series of clicks, although the browser keeps counting them.
    has_key_input: bool,
    arrivals: ArrivalTracker,
}

pub fn install_click_guard() {
    let add_listener = |name: &'static str, handle_event: fn(&mut ClickGuard, &Event)| {
        let options = EventListenerOptions { phase: EventListenerPhase::Capture, passive: name != "click" };
        let callback = move |event: &Event| GUARD.with_borrow_mut(|guard| handle_event(guard, event));
        EventListener::new_with_options(&document(), name, options, callback).forget();
    };
    // A layout change under a stationary mouse fires `pointerover`.
    add_listener("pointerover", ClickGuard::track_pointer);
    add_listener("pointermove", ClickGuard::track_pointer);
    add_listener("pointerdown", ClickGuard::handle_press);
    add_listener("click", ClickGuard::handle_click);
    // Scrolling a control to the pointer is deliberate.
    add_listener("wheel", |guard, _| guard.position = None);
    add_listener("keydown", ClickGuard::handle_key_input);
    add_listener("input", ClickGuard::handle_key_input);
    if is_touch_screen() {
        GUARD.with_borrow_mut(|guard| guard.detect_arrivals(Some(&document())));
        observe_mutations(Box::new(|| GUARD.with_borrow_mut(|guard| guard.detect_arrivals(None))));
        add_listener("scroll", |guard, event| {
            guard.detect_arrivals(event.target().as_ref().map(JsCast::unchecked_ref))
        });
        // Typing resizes the composer, which moves the dock.
        add_listener("input", |guard, _| guard.detect_arrivals(Some(&document())));
    }
}

impl ClickGuard {
    fn track_pointer(&mut self, event: &Event) {
        let Some(event) = event.dyn_ref::<PointerEvent>() else { return };
        let (x, y) = (event.client_x() as f32, event.client_y() as f32);
        let tolerance = if self.is_touch { TOUCH_TOLERANCE_PIXELS } else { MOUSE_TOLERANCE_PIXELS };
        let is_current = !self.is_touch || self.poll_timers.is_some() || self.block_timeout.is_some();
        let is_near = |(old_x, old_y): (f32, f32)| (x - old_x).abs().max((y - old_y).abs()) <= tolerance;
        if is_current && self.position.is_some_and(is_near) {
            self.detect_layout_change();
            if self.block_timeout.is_some() {
                return;
            }
        }
        self.end_block();
        self.is_touch = event.pointer_type() == "touch";
        self.position = Some((x, y));
        self.control = find_control_at((x, y));
    }

    fn handle_press(&mut self, event: &Event) {
        self.track_pointer(event);
        if self.is_touch && self.control.as_ref().is_some_and(|control| self.arrivals.has_just_arrived(control)) {
            self.start_block(BLOCK_MILLIS);
        }
        self.poll_timers = Some((
            Interval::new(POLL_INTERVAL_MILLIS, || GUARD.with_borrow_mut(Self::detect_layout_change)),
            Timeout::new(POLL_DURATION_MILLIS, || GUARD.with_borrow_mut(|guard| guard.poll_timers = None)),
        ));
    }

    fn handle_key_input(&mut self, _: &Event) {
        self.poll_timers = None;
        self.has_key_input = true;
        if self.control.as_ref().is_some_and(|control| is_match(control, COMPOSER_CONTROLS)) {
            self.end_block();
        }
    }

    fn handle_click(&mut self, event: &Event) {
        let click_count = event.unchecked_ref::<MouseEvent>().detail();
        // A click from the keyboard has a count of 0.
        if click_count == 0 {
            return;
        }
        let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
        let control = target.and_then(|target| target.closest(CONTROLS).ok()?);
        if mem::take(&mut self.has_key_input) || click_count == 1 {
            self.first_click_control.clone_from(&control);
        }
        let Some(control) = control else { return };
        self.detect_layout_change();
        let is_blocked = self.is_blocked(&control);
        // A series of clicks is blocked as a whole, except on Stop, which a user may press repeatedly on purpose.
        if is_blocked && !is_match(&control, STOP_CONTROL) {
            self.start_block(BLOCK_MILLIS);
        }
        if is_blocked || self.first_click_control != Some(control) {
            event.prevent_default();
            event.stop_propagation();
        }
    }

    fn detect_layout_change(&mut self) {
        let Some(control) = self.position.map(find_control_at).filter(|control| *control != self.control) else {
            return;
        };
        self.end_block();
        self.control.clone_from(&control);
        let Some(control) = control else { return };
        let follows_press = self.poll_timers.is_some() && !control.has_attribute("aria-disabled");
        if is_match(&control, GUARDED_CONTROLS) || follows_press && is_match(&control, COMPOSER_CONTROLS) {
            self.start_block(if is_match(&control, STOP_CONTROL) { STOP_BLOCK_MILLIS } else { BLOCK_MILLIS });
        }
    }

    fn detect_arrivals(&mut self, exempt_area: Option<&Node>) {
        let end_arrival = |control| {
            GUARD.with_borrow_mut(|guard| {
                guard.arrivals.end_arrival(&control);
                if !guard.is_blocked(&control) {
                    enable_control(&control);
                }
            });
        };
        for control in self.arrivals.measure_controls(exempt_area, end_arrival) {
            disable_control(&control);
        }
    }

    fn is_blocked(&self, control: &Element) -> bool {
        self.block_timeout.is_some() && self.control.as_ref() == Some(control)
    }

    fn start_block(&mut self, duration_millis: u32) {
        if let Some(control) = &self.control {
            disable_control(control);
            self.block_timeout = Some(Timeout::new(duration_millis, || GUARD.with_borrow_mut(Self::end_block)));
        }
    }

    fn end_block(&mut self) {
        if self.block_timeout.take().is_some()
            && let Some(control) = &self.control
            && !self.arrivals.has_just_arrived(control)
        {
            enable_control(control);
        }
    }
}

/// Enables the buttons that the server rendered as disabled because they had no event handlers yet.
pub fn enable_hydrated_controls() {
    let selector = format!("[aria-disabled={TEMPORARILY_DISABLED}]");
    let Ok(controls) = document().query_selector_all(&selector) else { return };
    for control in (0..controls.length()).filter_map(|index| controls.item(index)) {
        enable_control(control.unchecked_ref());
    }
}

fn disable_control(control: &Element) {
    if !control.has_attribute("aria-disabled") {
        let _ = control.set_attribute("aria-disabled", TEMPORARILY_DISABLED);
    }
}

fn enable_control(control: &Element) {
    if control.get_attribute("aria-disabled").as_deref() == Some(TEMPORARILY_DISABLED) {
        let _ = control.remove_attribute("aria-disabled");
    }
}

fn find_control_at((x, y): (f32, f32)) -> Option<Element> {
    document().element_from_point(x, y)?.closest(CONTROLS).ok()?
}

fn is_match(element: &Element, selector: &str) -> bool {
    element.matches(selector).unwrap_or_default()
}
