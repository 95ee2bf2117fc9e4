//! The rare situations that the seeds must reach. A simulation proves nothing about a case that it never reaches.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Case {
    AgentTurnInBackground,
    AgentTurnInForeground,
    AnsweredQuestion,
    AppliedSteer,
    DuplicateCommand,
    EditedMessage,
    GrantApplied,
    MergedDraft,
    MessageInDoubt,
    ModeApplied,
    OverdueCommand,
    PowerLoss,
    QueuedSteer,
    RefusedCommand,
    ResumedStream,
    ReviewedPlan,
    RunFromSteer,
    SideQuestion,
    StopCascadedToSubagent,
    SubagentOutlivedParent,
    SubagentRequest,
    UnconfirmedSteer,
}

impl Case {
    pub const ALL: [Self; 22] = [
        Self::AgentTurnInBackground,
        Self::AgentTurnInForeground,
        Self::AnsweredQuestion,
        Self::AppliedSteer,
        Self::DuplicateCommand,
        Self::EditedMessage,
        Self::GrantApplied,
        Self::MergedDraft,
        Self::MessageInDoubt,
        Self::ModeApplied,
        Self::OverdueCommand,
        Self::PowerLoss,
        Self::QueuedSteer,
        Self::RefusedCommand,
        Self::ResumedStream,
        Self::ReviewedPlan,
        Self::RunFromSteer,
        Self::SideQuestion,
        Self::StopCascadedToSubagent,
        Self::SubagentOutlivedParent,
        Self::SubagentRequest,
        Self::UnconfirmedSteer,
    ];
}
