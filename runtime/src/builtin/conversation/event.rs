//! The subset of a session's events that affects the conversation.

use intent::{Event, Message, RunEvent, Usage, Work};

#[derive(Clone, Copy)]
pub enum ConversationEvent<'a> {
    Turn(&'a Message),
    Steer(&'a Message),
    Work(&'a Work),
    Usage(Usage),
    JobStarted,
    RequestOpened,
    RequestAnswered,
    RunEnded,
}

impl<'a> ConversationEvent<'a> {
    pub fn from_event(event: &'a Event) -> Option<Self> {
        Some(match event {
            Event::Run(_, RunEvent::TurnAccepted { message, .. }) => Self::Turn(message),
            Event::Run(_, RunEvent::SteerPlaced { message, .. }) => Self::Steer(message),
            Event::Run(_, RunEvent::Work(work)) => Self::Work(work),
            Event::Run(_, RunEvent::Usage(usage)) => Self::Usage(*usage),
            Event::Run(_, RunEvent::JobStarted(_)) => Self::JobStarted,
            Event::Run(_, RunEvent::RequestOpened(_)) => Self::RequestOpened,
            Event::Run(_, RunEvent::RequestClosed { response: Some(_), .. }) => Self::RequestAnswered,
            Event::Run(_, RunEvent::Ended(_)) => Self::RunEnded,
            _ => return None,
        })
    }
}
