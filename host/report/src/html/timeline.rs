//! Events and restarts, the newest first, under a chart of when they happened.

use jiff::Timestamp;

use super::page::Page;
use crate::model::{Diagnosis, Event};

const KEPT: usize = 3000;

const BARS: usize = 96;
const FEWEST_TO_CHART: usize = 12;

pub(super) fn write(page: &mut Page, diagnosis: &Diagnosis) {
    page.section("timeline", "Timeline");
    let all = &diagnosis.timeline;
    if all.is_empty() {
        return page.end_empty_section("The bundle has no events or restarts.");
    }
    // If there are too many events, drop the normal ones first.
    let mut events: Vec<_> = all.iter().rev().collect();
    events.sort_by_key(|event| (is_normal(event), std::cmp::Reverse(event.time)));
    events.truncate(KEPT);
    events.sort_by_key(|event| std::cmp::Reverse(event.time));

    page.markup("<p class=quiet>Events and restarts, the newest first, in UTC.");
    if events.len() < all.len() {
        let all = all.len();
        page.markup(format!(
            "The table keeps {KEPT} of {all}, warnings and restarts before the others."
        ));
    }
    page.markup("</p>");
    chart(page, all);
    let switch = match all.iter().all(is_normal) {
        true => "name=sick",
        false => "name=sick checked",
    };
    page.listing("events", &[(switch, "Only warnings and restarts")]);
    page.columns(&["Time", "Kind", "Node", "Subject", "What happened"]);
    for event in events {
        let (row, class, kind) = match event.kind.as_str() {
            "warning" => (" class=sick", "sign warning", "warning"),
            "restart" => (" class=sick", "sign restart", "restart"),
            _ => ("", "quiet", "normal"),
        };
        let time = clock(event.time);
        page.markup(format!(
            "<tr{row}><td class=time>{time}\n<td class=\"{class}\">{kind}\n<td class=name>"
        ));
        page.name(&event.node).markup("<td class=subject>");
        page.name(&event.subject).markup("<td class=wide>");
        page.text(&event.text, 600);
    }
    page.end_listing().markup("</section>");
}

fn is_normal(event: &Event) -> bool {
    !matches!(event.kind.as_str(), "warning" | "restart")
}

fn clock(seconds: i64) -> String {
    match Timestamp::from_second(seconds) {
        Ok(time) => time.strftime("%Y-%m-%d %H:%M:%S").to_string(),
        Err(_) => "unknown".into(),
    }
}

fn chart(page: &mut Page, events: &[Event]) {
    let times = events.iter().map(|event| event.time);
    let (first, last) = (times.clone().min().unwrap_or(0), times.max().unwrap_or(0));
    if events.len() < FEWEST_TO_CHART || first == last {
        return;
    }
    let mut bars = [(0_usize, 0_usize); BARS];
    for event in events {
        let share = event.time.abs_diff(first) as f64 / last.abs_diff(first) as f64;
        let (all, bad) = &mut bars[((share * BARS as f64) as usize).min(BARS - 1)];
        *all += 1;
        *bad += usize::from(!is_normal(event));
    }
    let tallest = bars.iter().map(|(all, _)| *all).max().unwrap_or(1);
    page.markup(format!(
        "<div class=chart aria-hidden=true>\
         <svg viewBox=\"0 0 {BARS} 20\" preserveAspectRatio=none>"
    ));
    for (x, (all, bad)) in bars.into_iter().enumerate() {
        for (class, events) in [("all", all), ("bad", bad)] {
            let height = (events * 20).div_ceil(tallest);
            if height > 0 {
                let y = 20 - height;
                page.markup(format!(
                    "<rect class={class} x={x} y={y} width=0.8 height={height} />"
                ));
            }
        }
    }
    let (first, last) = (clock(first), clock(last));
    page.markup(format!(
        "</svg><p><span>{first}</span>\n<span class=key>warnings and restarts</span>\n\
         <span>{last}</span></p></div>"
    ));
}
