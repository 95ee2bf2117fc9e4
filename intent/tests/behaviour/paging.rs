//! Paging a long turn by row.

use fastrand::Rng;
use intent::*;

use crate::script::run_script;

fn count_loaded_rows(turn: &Turn) -> usize {
    turn.rows.iter().filter(|row| !matches!(row, Row::Unloaded(_))).count()
}

/// Loads every page of `paged` from `whole`, the way a client does from the server.
fn load_all_pages(paged: &mut Turn, whole: &Turn) {
    while let Some(before) = paged.find_unloaded_end() {
        let unloaded = whole.clone().unload_rows().into_iter().rev().filter(|(index, _)| *index < before);
        let page = take_row_page(unloaded);
        assert!(page.len() <= PAGE_ROWS);
        assert!(paged.load_rows(page).contains(&(before - 1)), "the page lacks row {}", before - 1);
    }
}

fn generate_script(rng: &mut Rng, line_count: usize) -> String {
    let generate_line = |_| match rng.u8(..20) {
        0 => format!("steer S{0}\nagent places S{0}", rng.u32(..)),
        1 => "agent plans step".to_owned(),
        2 => "agent message dropped".to_owned(),
        3 => "agent notes note".to_owned(),
        4 => "agent thinks thought".to_owned(),
        5..8 => "agent says text".to_owned(),
        8..14 => format!("agent calls c{}", rng.u8(..5)),
        _ => format!("agent finishes c{} output", rng.u8(..5)),
    };
    (0..line_count).map(generate_line).collect::<Vec<_>>().join("\n")
}

#[crate::test]
fn long_turn_keeps_one_page_of_work_and_its_summary() {
    let calls = "agent calls ls\nagent finishes ls\n".repeat(200);
    let whole = run_script(&format!("run A\nsteer S\nagent places S\n{calls}agent answers a")).timeline.turns.remove(0);
    let mut paged = whole.clone();
    assert_eq!(paged.unload_rows().len(), 200 - PAGE_ROWS);
    assert_eq!(count_loaded_rows(&paged), PAGE_ROWS + 4);
    assert_eq!(paged.build_worklog(), whole.build_worklog());
}

#[crate::test]
fn page_ends_at_the_byte_limit() {
    let output = "x".repeat(PAGE_BYTES / 2);
    let calls = format!("agent calls ls\nagent finishes ls {output}\n").repeat(5);
    let mut turn = run_script(&format!("run A\n{calls}")).timeline.turns.remove(0);
    let indices: Vec<_> = turn.unload_rows().into_iter().map(|(index, _)| index).collect();
    assert_eq!(indices, [1, 2, 3]);
}

#[crate::test]
fn events_apply_to_a_paged_turn_as_to_the_whole_turn() {
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let mut session = run_script(&format!("run A\n{}", generate_script(&mut rng, 300)));
        let mut paged = session.timeline.clone();
        assert!(!paged.turns[0].unload_rows().is_empty(), "seed {seed}");

        let event_count = session.journal.len();
        session.execute_script(&generate_script(&mut rng, seed as usize));
        session.execute_script("agent message dropped\nagent ends completed");
        for envelope in &session.journal[event_count..] {
            paged.apply(envelope);
        }
        let whole = &session.timeline.turns[0];
        assert_eq!(paged.turns[0].build_worklog(), whole.build_worklog(), "seed {seed}");
        load_all_pages(&mut paged.turns[0], whole);
        assert_eq!(paged.turns[0], *whole, "seed {seed}");
    }
}
